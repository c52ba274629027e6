"""The trials that a release recorded. Each names its preset, and means the same in any release."""

import re

import bertgan
from tests.release import observe
from tests.release.pins import INPUTS

BERT, GPT2 = INPUTS / "bert", INPUTS / "gpt2"
CORPUS, OURS, THEIRS = (INPUTS / f"{name}.txt" for name in ("corpus", "ours", "theirs"))
PAIRS = INPUTS / "pairs.csv"

SMALL = {
    "device": "cpu",
    "model": str(BERT),
    "data.corpora": [f"toy={CORPUS}"],
    "data.max_ids": 20,
    "sampling.count": 6,
    "training.batch_size": 4,
    "validation.batches": 1,
    "scoring.judge": str(GPT2),
}


def thesis(backend, dropout=False):
    """Only sizes differ from the preset. The rates show in nine steps, and amplify no rounding."""
    spaced = [re.sub(r"([.,!'])", r" \1 ", text) for text in observe.lines(CORPUS)]
    changes = {
        "backend": backend,
        "data.texts": spaced,
        "data.max_ids": 14,
        "sampling.length": 6,
        "baseline.model": str(GPT2),
        "training.dropout": dropout,
        "training.batches": 3,
        "training.batch_size": 3,
        "training.generator.rate": 2e-3,
        "training.discriminator.rate": 2e-3,
    }
    return bertgan.Experiment.from_preset("thesis", **SMALL | changes)


def pairs(**changes):
    """A generator and a discriminator of answers, trained until the answers vary."""
    settings = {
        "device": "cpu",
        "model": str(BERT),
        "data": {"corpora": [f"toy={PAIRS}"], "prompt_column": "prompt"},
        "training": {"epochs": 30, "patience": 0, "dropout": False, "generator.rate": 0.02},
        "critic": {"samples": 10, "epochs": 2, "candidates": 3},
    }
    return bertgan.Experiment.from_preset("finetune", **settings | changes)


def answers(run, backend="torch"):
    """What a stored generator answers in each way, with words that need their prompt's spelling."""
    model = bertgan.load(run / "generator", backend=backend, device="cpu")
    prompts = ["The OLD King saw a cat", "Dog, dog, dog!", "We found the Gärden", "A ✅ ship"]
    return {
        "best": model.answer(prompts, 3),
        "drawn": model.answer(prompts, 2, temperature=1.0, seed=1),
        "excluding": model.answer(prompts, exclude=["the old", "we"]),
        "ranked": model.answer(prompts, discriminator=run),
    }


def thesis_scores():
    """As ``bertgan score --tokens space`` gives them."""
    found = bertgan.score(OURS, {"toy": CORPUS}, judge=GPT2, tokens="space", device="cpu")
    return observe.evaluation(found)
