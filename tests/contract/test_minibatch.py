"""Minibatch discrimination, against plain autograd on the stock transformers model."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForSequenceClassification

from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad, unpadded
from bertgan.domain.training.adversary import Labels, terms
from bertgan.domain.training.minibatch import new_layer
from tests.contract.test_training import HEAD, descent, flat, reloaded
from tests.toys import CLS, SEP

LAYER = new_layer(Stream(0), 16, kernels=3)
LAYER = {"projection": 5 * LAYER["projection"], "weight": 100 * LAYER["weight"]}
RANDOM = np.random.default_rng(0)
# On JAX, these fill more than one chunk.
REAL, FAKE = (
    pad([[CLS, *RANDOM.integers(5, 12, 2 + n % 7), SEP] for n in range(count)]) for count in (40, 3)
)


def plainly(model, layer, sentences):
    """The logits, by the paper's formula. Each sentence is its word embeddings."""
    outputs = [model(inputs_embeds=words[None], output_hidden_states=True) for words in sentences]
    rows = [torch.tensordot(out.hidden_states[-1][0, 0], layer["projection"], 1) for out in outputs]
    logits = []
    for out, row in zip(outputs, rows, strict=True):
        near = [(-(row - other).abs().sum(1)).exp() for other in rows if other is not row]
        logits.append(out.logits[0, 0] + torch.stack(near).mean(0) @ layer["weight"])
    return torch.stack(logits)


def embedded(model, batch):
    return [model.get_input_embeddings()(torch.tensor(row)) for row in unpadded(batch)]


@pytest.fixture
def models(backend, toy_bert, tmp_path):
    ours = backend.discriminator(toy_bert, HEAD, LAYER)
    stock = reloaded(ours, AutoModelForSequenceClassification, tmp_path / "before")
    return ours, stock, {name: torch.tensor(w, requires_grad=True) for name, w in LAYER.items()}


def test_a_step_follows_the_whole_gradient_and_the_layer_is_saved(backend, models, tmp_path):
    ours, stock, layer = models
    found, loss = ours.step(terms(REAL, FAKE, Labels(0.9, 0.1)), descent(1e9)), 0
    for batch, label, logits in zip((REAL, FAKE), (0.9, 0.1), found, strict=True):
        expected = plainly(stock, layer, embedded(stock, batch))
        assert logits == pytest.approx(expected.detach().numpy(), abs=1e-4)
        loss += binary_cross_entropy_with_logits(expected, torch.full_like(expected, label))
    after = reloaded(ours, AutoModelForSequenceClassification, tmp_path / "after")
    saved = load_file(tmp_path / "after/minibatch.safetensors")
    pairs = [
        ([*stock.parameters()], after.parameters()),
        *(([layer[n]], [saved[n]]) for n in layer),
    ]
    for old, new in pairs:
        expected = flat(torch.autograd.grad(loss, old, retain_graph=True))
        assert (flat(old) - flat(new) - expected).norm() / expected.norm() < 1e-3
    again = backend.discriminator(tmp_path / "after", None)
    assert again.score(REAL) == pytest.approx(ours.score(REAL), abs=1e-5)


def test_sensitivity_is_each_logits_own_slope(models):
    ours, stock, layer = models
    sentences, table = embedded(stock, FAKE), stock.get_input_embeddings().weight.detach()
    found = ours.sensitivity(FAKE, np.full((3, 1), 2), np.full((3, 1, 1), 7))
    for slope, logit, words in zip(found, plainly(stock, layer, sentences), sentences, strict=True):
        [expected] = torch.autograd.grad(logit, words, retain_graph=True)
        assert slope.item() == pytest.approx(float(expected[2] @ table[7]), abs=1e-3)
