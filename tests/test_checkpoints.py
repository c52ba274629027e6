"""Checkpoints that are easy to misread give what transformers gives, or one line on why not."""

import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from bertgan import BertganError
from bertgan.adapters.huggingface.checkpoints import Checkpoint, fetch
from bertgan.backends.jax import JaxBackend
from bertgan.backends.torch import TorchBackend
from bertgan.domain.training.proposals import propose
from bertgan.ports.text import Batch
from tests.toys import CLS, MASK, SEP, with_json

IDS = np.array([[CLS, 5, MASK, 7, SEP]])
BATCH, SITES, TOKENS = Batch(IDS, np.array([5])), np.array([[2]]), np.arange(12)[None, None]


@pytest.fixture(params=[TorchBackend, JaxBackend])
def build(request):
    return request.param


@pytest.fixture
def folder(toy_bert, tmp_path):
    return shutil.copytree(toy_bert, tmp_path / "model")


def ours(model):
    read = getattr(model, "propose", None) or partial(propose, model)
    return read(BATCH, SITES, 1, include=TOKENS).log_probs[0, 0, 1:]


def stock(folder):
    model = AutoModelForMaskedLM.from_pretrained(folder, dtype=torch.float32)
    return model(torch.tensor(IDS)).logits[0, 2].log_softmax(-1).detach().numpy()


def change(folder, edit, file="model.safetensors"):
    stored = load_file(folder / "model.safetensors")
    save_file(stored | edit(stored), folder / file, {"format": "pt"})


def doubled(stored):
    return {name: 2 * weight for name, weight in stored.items()}


def other_weights_beside(folder):
    change(folder, doubled, "model_ema.safetensors")


def weights_named_in_config(folder):
    other_weights_beside(folder)
    with_json(folder / "config.json", transformers_weights="model_ema.safetensors")


def shards_and_a_stale_one(folder):
    model = AutoModelForMaskedLM.from_pretrained(folder)
    change(folder, doubled, "stale")
    (folder / "model.safetensors").unlink()
    model.save_pretrained(folder, max_shard_size="5KB")
    (folder / "stale").rename(folder / "model-00009-of-00009.safetensors")


def another_decoder(folder):
    weight = torch.linspace(-1, 1, 12 * 16).sin().view(12, 16)
    change(folder, lambda _: {"cls.predictions.decoder.weight": weight})


def another_bias(folder):
    change(folder, lambda _: {"cls.predictions.decoder.bias": torch.linspace(-1, 1, 12)})


def in_bfloat16(folder):
    change(folder, lambda stored: {name: weight.bfloat16() for name, weight in stored.items()})


@pytest.mark.parametrize(
    "prepare",
    [
        other_weights_beside,
        weights_named_in_config,
        shards_and_a_stale_one,
        another_decoder,
        another_bias,
        in_bfloat16,
    ],
)
def test_the_weights_are_those_that_transformers_reads_and_are_saved_so(
    build, folder, tmp_path, prepare
):
    prepare(folder)
    backend, expected = build("cpu", "float32"), pytest.approx(stock(folder), abs=1e-4)
    assert ours(backend.sampler(fetch(str(folder)).folder)) == expected
    backend.generator(folder).save(tmp_path / "saved")
    assert stock(tmp_path / "saved") == expected


def test_a_judge_uses_the_decoder_that_is_stored(build, toy_gpt2, tmp_path):
    folder = shutil.copytree(toy_gpt2, tmp_path / "judge")
    change(folder, lambda stored: {"lm_head.weight": stored["transformer.wte.weight"].flip(0)})
    logits = AutoModelForCausalLM.from_pretrained(folder)(torch.tensor(IDS)).logits[0]
    expected = logits.log_softmax(-1)[range(4), IDS[0, 1:]].tolist()
    found = build("cpu", "float32").causal(folder).log_probs(BATCH)[0]
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("role", ["sampler", "generator", "classifier", "encoder"])
@pytest.mark.parametrize(
    ("file", "settings", "reason"),
    [
        ("config.json", {"quantization_config": {"quant_method": "fp8"}}, "is quantised"),
        ("config.json", {"position_embedding_type": "relative_key_query"}, "relative_key_query"),
        ("config.json", {"position_embedding_type": "alibi"}, "alibi"),
        ("adapter_config.json", {"peft_type": "LORA"}, "has an adapter"),
    ],
)
def test_what_would_be_ignored_is_refused(build, folder, role, file, settings, reason):
    with_json(folder / file, **settings)
    with pytest.raises(BertganError, match=reason):
        getattr(build("cpu", "float32"), role)(folder)


def test_a_missing_shard_is_named(folder):
    shards_and_a_stale_one(folder)
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    (folder / (shard := max(index["weight_map"].values()))).unlink()
    with pytest.raises(BertganError, match=f"has no {shard}"):
        fetch(str(folder))


@pytest.mark.parametrize("role", ["sampler", "generator"])
def test_large_logits_keep_their_differences_in_bfloat16(build, folder, role):
    """The head's input is fixed, so the logits are exactly 80, 80 + 1/64, 80 + 2/64 and so on."""
    steps = torch.arange(12) / 64
    head = {
        "transform.LayerNorm.weight": torch.zeros(16),
        "transform.LayerNorm.bias": torch.ones(16),
        "decoder.weight": torch.eye(16)[0] * 80 + torch.eye(16)[1] * steps[:, None],
    }
    change(folder, lambda _: {f"cls.predictions.{name}": x for name, x in head.items()})
    model = getattr(build("cpu", "bfloat16", "bfloat16"), role)(folder)
    assert ours(model) == pytest.approx(steps.log_softmax(0).numpy(), abs=1e-4)


def test_every_masked_model_that_counts_from_its_padding_token_has_fewer_positions():
    models = Path(transformers.__file__).parent / "models"
    for kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        sources = models.glob(f"*/modeling_{kind.replace('-', '_')}.py")
        shifted = any(re.search("position_ids_from_input_ids", s.read_text()) for s in sources)
        config = {"model_type": kind, "max_position_embeddings": 514, "pad_token_id": 1}
        assert Checkpoint("", models, "", config).positions == 514 - 2 * shifted, kind
