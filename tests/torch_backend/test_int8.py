"""Sampling with 8-bit products stays near float32, and is refused where it cannot run."""

import numpy as np
import pytest
import torch
import transformers

import bertgan
from bertgan.backends.torch import TorchBackend
from bertgan.backends.torch.int8 import Int8Dense
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch
from tests.toys import CLS, MASK, SEP

EXACT, ROUGH = TorchBackend("cpu", "float32"), TorchBackend("cpu", "int8")


@torch.no_grad()
def test_a_huge_token_spoils_no_other_and_extreme_values_do_not_overflow():
    layer, source = torch.nn.Linear(64, 8), torch.Generator().manual_seed(0)
    layer.weight.normal_(generator=source)[0].fill_(1)
    x = torch.randn(1, 5, 64, generator=source)
    x[0, 0] *= 1000
    x[0, 1], x[0, 1, 0], x[0, 2], x[0, 3] = 1, 0, 0, 2
    errors = (Int8Dense(layer.weight, layer.bias)(x) - layer(x)).norm(dim=-1) / layer(x).norm(
        dim=-1
    )
    assert errors.max() < 0.03


def test_predictions_are_near_those_of_float32(bert_tiny):
    ids = np.array([[101, 1996, 103, 2001, 103, 1012, 102], [101, 103, 2003, 103, 102, 0, 0]])
    batch, sites = Batch(ids, np.array([7, 5])), np.array([[2, 4], [1, 3]])
    every = np.tile(np.arange(30522), (2, 2, 1))
    exact, rough = (
        each.sampler(bert_tiny).propose(batch, sites, 0, include=every).log_probs
        for each in (EXACT, ROUGH)
    )
    assert 0 < (np.exp(exact) * (exact - rough)).sum(-1).mean() < 0.02


def test_a_generators_sampler_follows_its_training(toy_bert, tmp_path):
    batch, sites = Batch(np.array([[CLS, MASK, SEP]]), np.array([3])), np.array([[1]])
    sampler = (generator := ROUGH.generator(toy_bert)).sampler()
    before = sampler.propose(batch, sites, 3).log_probs
    proposal = propose(generator, batch, sites, 1)
    generator.learn(
        [with_gradient(proposal, np.ones((1, 1, 1)))], Update(0.1, 1e-8, (0.9, 0.999), 0, 1)
    )
    generator.save(tmp_path)
    expected = ROUGH.sampler(tmp_path).propose(batch, sites, 3).log_probs
    assert sampler.propose(batch, sites, 3).log_probs.tolist() == expected.tolist()
    assert expected.tolist() != before.tolist()


def test_other_models_and_backends_are_refused(toy_bert, tmp_path):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 12}
    transformers.ElectraForMaskedLM(transformers.ElectraConfig(**shape)).save_pretrained(tmp_path)
    with pytest.raises(bertgan.BertganError, match="int8 is only for models of the types bert"):
        ROUGH.sampler(tmp_path)
    with pytest.raises(bertgan.BertganError, match="Use the backend torch"):
        bertgan.load(toy_bert, backend="jax", precision="int8")
