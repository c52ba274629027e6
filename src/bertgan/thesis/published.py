"""The figures of Longwill's (2020) 20 trials, and which settings make ours comparable."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from bertgan.adapters.report.arms import STAGES
from bertgan.adapters.report.statistics import Estimate

SEEDS = (
    *(9, 1990, 99, 2400, 300, 1919, 2600, 30, 2020, 25),
    *(131, 72, 51, 57654, 77777, 1982, 8910, 24367, 54, 33),
)

# Mean and SD over the trials: before, after, and GPT.
_SCORES = {
    "perplexity": ((288.62, 10.23), (236.17, 9.75), (176.65, 4.5)),
    "self_bleu": ((9.01, 0.27), (11.51, 0.72), (39.09, 0.55)),
    "bleu/tbc": ((7.96, 0.25), (11.45, 0.42), (30.43, 0.4)),
    "bleu/wiki103": ((9.06, 0.23), (9.66, 0.25), (10.77, 0.33)),
    "unique2/wiki103": ((58.48, 0.37), (54.11, 0.66), (33.81, 0.31)),
    "unique3/wiki103": ((91.75, 0.16), (90.02, 0.4), (73.52, 0.43)),
    "unique4/wiki103": ((98.62, 0.12), (98.13, 0.19), (91.48, 0.33)),
    "unique2/tbc": ((61.83, 0.51), (54.07, 0.85), (25.87, 0.29)),
    "unique3/tbc": ((92.25, 0.2), (88.98, 0.55), (65.65, 0.44)),
    "unique4/tbc": ((98.66, 0.13), (97.89, 0.22), (88.67, 0.37)),
    "unique2/self": ((62.7, 0.42), (57.18, 0.89), (31.49, 0.38)),
    "unique3/self": ((92.61, 0.27), (90.23, 0.56), (67.99, 0.49)),
    "unique4/self": ((98.41, 0.19), (97.67, 0.29), (87.86, 0.44)),
}

_NGRAM_SCORES = _SCORES.keys() - {"perplexity"}
#: The thesis's number for each of the report's tables that it has.
TABLES = {"samples": "4.1", "bleu": "4.2", "unique": "4.3", "perplexity": "4.4"}

#: Training steps in a window of the curves.
WINDOW = 12
#: From his logs: the means over the trials of each window, and their SDs.
CURVES = {
    "fake_mean_token_id": (
        [1567, 1634, 1699, 1757, 1823, 1862, 1909, 1930, 1949],
        [43, 30, 28, 29, 23, 23, 29, 24, 38],
    ),
    "discriminator_loss": (
        [1.248, 0.877, 0.649, 0.533, 0.475, 0.442, 0.419, 0.41, 0.397],
        [0.071, 0.145, 0.112, 0.091, 0.068, 0.044, 0.029, 0.029, 0.029],
    ),
    "mean_logit_real": (
        [-0.254, 0.154, 0.788, 1.293, 1.786, 2.197, 2.517, 2.689, 2.762],
        [0.217, 0.404, 0.437, 0.491, 0.597, 0.546, 0.407, 0.273, 0.225],
    ),
    "mean_logit_fake": (
        [-0.957, -2.305, -2.764, -2.87, -2.863, -2.806, -2.872, -2.912, -2.97],
        [0.24, 0.176, 0.147, 0.211, 0.208, 0.228, 0.208, 0.167, 0.122],
    ),
}

_JUDGE = "adaptive_lm_wiki103.v2"

# The settings, or sections of them, that each thing depends on.
_DRAWS = ("sampling.length", "sampling.top_k", "sampling.temperature", "sampling.spaced")
_ORDER = (
    "sampling.sampler",
    "sampling.steps",
    "sampling.burn_in_share",
    "sampling.special_tokens",
    "own.plan",
)
_TRAINING = ("model", "data.", "training.")
_STAGES = {
    "baseline": ("baseline.", *_DRAWS),
    "before": ("model", *_DRAWS, *_ORDER),
    "after": (*_TRAINING, *_DRAWS, *_ORDER),
}
_REFERENCES = ("data.corpora", "data.references", "data.real")
_KINDS = {
    "bleu": (*_REFERENCES, "scoring.tokens", "scoring.bleu_order"),
    "self_bleu": ("sampling.count", "scoring.tokens", "scoring.bleu_order"),
    "unique": (*_REFERENCES, "scoring.tokens", "sampling.count"),
}


def score(changes: Mapping[str, Any], stage: str, name: str) -> Estimate | None:
    """The published figure, if there is one and ``changes`` to the settings do not bear on it."""
    if name not in _SCORES or (name == "perplexity" and not _same_judge(changes)):
        return None
    scoring = next((keys for kind, keys in _KINDS.items() if name.startswith(kind)), ())
    bearing = (*_STAGES[stage], *scoring, "scoring.cased")
    bearing += ("scoring.judge_cased",) * (name == "perplexity")
    if any(key.startswith(bearing) for key in changes.keys() - {"sampling.temperatures"}):
        return None
    return Estimate(*_SCORES[name][STAGES.index(stage)])


def same_experiment(changes: Mapping[str, Any]) -> bool:
    """Whether the models, text, training, sampling and n-gram scores are all the thesis's."""
    return all(score(changes, stage, name) for stage in STAGES for name in _NGRAM_SCORES)


def same_training(changes: Mapping[str, Any]) -> bool:
    """Whether the published curves apply."""
    return not any(key.startswith(_TRAINING) for key in changes)


def _same_judge(changes: Mapping[str, Any]) -> bool:
    kind, _, path = changes.get("scoring.judge", "").partition(":")
    return kind == "fairseq" and _JUDGE in PurePath(path).parts[-2:]
