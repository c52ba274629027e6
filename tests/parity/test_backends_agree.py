"""PyTorch and JAX, side by side in float32."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from bertgan import Experiment, generate
from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.adapters.huggingface.tokenizers import CausalTokenizer
from bertgan.adapters.progress import silent
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.gpt import CausalLM
from bertgan.backends.jax.loading import load
from bertgan.backends.packing import Tokens
from bertgan.backends.torch import TorchBackend
from bertgan.bootstrap import load_backend
from bertgan.domain.noise import Stream
from bertgan.services.metrics import judged
from bertgan.services.own import OwnCode
from bertgan.services.trial.building import task_of
from bertgan.thesis.batching import split_by_length

BACKENDS = ("torch", "jax")
TEXTS = load_corpora(["starter"])["starter"].sentences[:8]
ENCODERS = [
    *(f"google-bert/bert-base-{kind}" for kind in ("uncased", "cased", "multilingual-cased")),
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
]
GPTS = [
    pytest.param(f"openai-community/{name}", marks=pytest.mark.large)
    for name in ("openai-gpt", "gpt2")
]


def tiny(backend, **settings):
    where = {"backend": backend, "device": "cpu", "precision": "float32"}
    return Experiment.from_preset("tiny", **where, **settings).config


def generated(backend, count, model="google/bert_uncased_L-2_H-128_A-2", **options):
    options |= {"sampler": "gibbs", "length": 10, "steps": 100, "prose": False}
    return generate(count, model=model, backend=backend, device="cpu", **options)


def logit_gap(name, stock, build, logits):
    folder = fetch(name).folder
    ids = np.array([AutoTokenizer.from_pretrained(folder).encode(" ".join(TEXTS[:3]))])
    with torch.no_grad():
        theirs = stock.from_pretrained(folder)(torch.tensor(ids)).logits.numpy()
    model, width = load(build, folder, jax.devices("cpu")[0]), ids.shape[1]
    ours = jax.jit(logits)(model, ids, np.arange(width), np.ones((1, 1, width, width), bool))
    return float(np.abs(ours - theirs).max())


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("google/bert_uncased_L-2_H-128_A-2", 1e-4),
        *(pytest.param(name, 1e-3, marks=pytest.mark.large) for name in ENCODERS),
    ],
)
def test_masked_logits(name, tolerance):
    gap = logit_gap(
        name, AutoModelForMaskedLM, MaskedLM, lambda m, ids, _, seen: m(ids, seen, None)
    )
    print(f"{name}: logits within {gap:.1e}")
    assert gap < tolerance


@pytest.mark.large
@pytest.mark.parametrize("name", ENCODERS)
@torch.no_grad()
def test_pytorchs_sampling_logits(name):
    folder = fetch(name).folder
    ids = torch.tensor([AutoTokenizer.from_pretrained(folder).encode(" ".join(TEXTS[:3]))])
    stock = AutoModelForMaskedLM.from_pretrained(folder)
    ours = (
        TorchBackend("cpu", "float32")
        .sampler(folder)
        ._model(ids, None, torch.arange(ids.shape[1])[None])
    )
    gap = float((ours - stock(ids).logits).abs().max())
    print(f"{name}: PyTorch's logits within {gap:.1e}")
    assert gap < 1e-3


@pytest.mark.parametrize("name", GPTS)
def test_causal_logits(name):
    def logits(model, ids, positions, visible):
        states = model.encoder(Tokens(ids, positions), visible & np.tri(ids.shape[1], dtype=bool))
        return model.head(states) @ model.decoder[...].T

    gap = logit_gap(name, AutoModelForCausalLM, CausalLM, logits)
    print(f"{name}: logits within {gap:.1e}")
    assert gap < 1e-3


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", *GPTS])
def test_perplexities(name):
    judge = fetch(name)
    stock = AutoTokenizer.from_pretrained(judge.folder)(TEXTS)["input_ids"]
    assert CausalTokenizer(judge.folder, judge.config).encode(TEXTS) == stock
    metrics = (judged(judge, partial(load_backend, tiny(b)), False, silent) for b in BACKENDS)
    first, second = (np.exp(metric.log_perplexities(TEXTS)) for [metric] in metrics)
    print(f"{name}: perplexities within {np.abs(second / first - 1).max():.1e}")
    assert second == pytest.approx(first, rel=1e-3)


@pytest.mark.slow
def test_one_seed_gives_the_same_text_on_both_backends_at_any_batch_size():
    first, *others = (
        generated(backend, 100, batch_size=size) for backend in BACKENDS for size in (7, 50)
    )
    same = sum(len(set(texts)) == 1 for texts in zip(first, *others, strict=True))
    print(f"{same} of 100 samples are the same in all four runs")
    assert len(set(first)) > 90
    assert same >= 95


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Each backend's records of ten steps, and its models before and after them."""
    runs = {}
    for backend in BACKENDS:
        training = {"estimator": "thesis", "dropout": False, "epochs": 1}
        inputs = task_of(tiny(backend, training=training, data={"references": 0, "real": 0}))
        split = split_by_length(inputs.text.selection, Stream(0), 8, 10, 0)
        training = replace(inputs.training(OwnCode()), split=split)
        folder, tokenizer = tmp_path_factory.mktemp(backend), inputs.model.tokenizer
        before, after = (
            RunFolder(folder / x, [tokenizer], [tokenizer]) for x in ("before", "after")
        )
        with before.locked(), after.locked():
            for run in before, after:
                run.begin({}, {})
            before.save_models(training.generator, training.discriminator)
            records = list(training.run(silent))
            after.save_models(training.generator, training.discriminator)
        runs[backend] = records, folder
    return runs


@pytest.mark.slow
def test_ten_steps_give_the_same_losses(trained):
    (first, _), (second, _) = trained.values()
    assert len(first) == 10
    for theirs, ours in zip(first, second, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("model", ["generator", "discriminator"])
@pytest.mark.slow
def test_ten_steps_give_the_same_weight_changes(trained, model):
    def changes(folder):
        before, after = (
            load_file(folder / when / model / "model.safetensors") for when in ("before", "after")
        )
        return np.concatenate([(after[k] - before[k]).ravel() for k in sorted(after)], dtype=float)

    first, second = (changes(folder) for _, folder in trained.values())
    error = np.linalg.norm(second - first) / np.linalg.norm(first)
    print(f"{model}: relative L2 error {error:.1e}")
    assert error < 0.02


@pytest.mark.slow
def test_both_backends_write_the_same_files(trained):
    first, second = (
        {p.relative_to(folder): p.read_bytes() for p in folder.glob("before/*/*")}
        for _, folder in trained.values()
    )
    assert first.keys() == second.keys()
    assert [path for path in first if first[path] != second[path]] == []
    config = json.loads(first[Path("before/generator/config.json")])
    assert config["architectures"] == ["BertForMaskedLM"]


@pytest.mark.parametrize("trainer", BACKENDS)
@pytest.mark.slow
def test_a_generator_trained_on_either_samples_on_both(trained, trainer):
    settings = {"model": trained[trainer][1] / "after" / "generator", "count": 2}
    assert generated("torch", **settings) == generated("jax", **settings)
