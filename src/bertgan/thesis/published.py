"""The figures of Longwill's (2020) 20 trials, and which settings make ours comparable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from bertgan.ports.text import Floats

SEEDS = (
    *(9, 1990, 99, 2400, 300, 1919, 2600, 30, 2020, 25),
    *(131, 72, 51, 57654, 77777, 1982, 8910, 24367, 54, 33),
)

# This holds each score's (mean, SD) over the trials: before training, after training, and for GPT.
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

# This maps the report's tables to their numbers in the thesis.
_TABLES = {"samples": "4.1", "bleu": "4.2", "unique": "4.3", "perplexity": "4.4"}

#: The title of the training curve that matters only for the thesis's generator update.
THESIS_ONLY_CURVE = {"fake_mean_token_id": "Mean token id of the fakes"}
# This many training steps are averaged into one point of a curve.
_WINDOW = 12
#: Each window's mean over the trials and its SD, from Longwill's training logs.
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

# These are the settings, or their prefixes, that each stage and each kind of score depends on.
_DRAWS = ("sampling.length", "sampling.top_k", "sampling.temperature", "sampling.spaced")
_ORDER = (
    "sampling.sampler",
    "sampling.steps",
    "sampling.burn_in_share",
    "sampling.special_tokens",
    "own.plan",
    "own.sampler",
)
_TRAINING = ("model", "data.", "training.", "own.objective")
_STAGES = {
    "before": ("model", *_DRAWS, *_ORDER),
    "after": (*_TRAINING, *_DRAWS, *_ORDER),
    "baseline": ("baseline.", *_DRAWS),
}
_REFERENCES = ("data.corpora", "data.references", "data.real")
_KINDS = {
    "bleu": (*_REFERENCES, "scoring.tokens", "scoring.bleu_order"),
    "self_bleu": ("sampling.count", "scoring.tokens", "scoring.bleu_order"),
    "unique": (*_REFERENCES, "scoring.tokens", "sampling.count"),
    "perplexity": ("scoring.judge_cased",),
}


@dataclass(frozen=True)
class Published:
    """The published figures that are comparable with some runs of the preset ``thesis``."""

    #: For each run, the settings that differ from the preset.
    changes: Sequence[Mapping[str, Any]]
    name = "Longwill (2020)"
    note = (
        "The figures of Longwill's thesis (2020), from 20 trials of 1,000 samples, appear only "
        "where the settings make them comparable."
    )

    def figures(self, score: str) -> dict[str, tuple[float, float]]:
        """Return a score's mean and SD at each stage that no changed setting affects."""
        scoring = next((keys for kind, keys in _KINDS.items() if score.startswith(kind)), ())
        if score not in _SCORES or (
            score == "perplexity" and not all(map(_uses_thesis_judge, self.changes))
        ):
            return {}
        return {
            stage: figure
            for (stage, keys), figure in zip(_STAGES.items(), _SCORES[score], strict=True)
            if self._unchanged((*keys, *scoring, "scoring.cased"))
        }

    def titled(self, table: str, title: str) -> str:
        """Add the thesis's table number to a title, if all its n-gram figures are comparable."""
        ngrams = _SCORES.keys() - {"perplexity"}
        same = table in _TABLES and all(self.figures(s).keys() == _STAGES.keys() for s in ngrams)
        return f"{title} (the thesis's Table {_TABLES[table]})" if same else title

    def bands(self) -> dict[str, tuple[Floats, Floats, Floats]]:
        """Return (steps, mean − 2 SD, mean + 2 SD) for each training curve that is comparable."""
        curves = CURVES if self._unchanged(_TRAINING) else {}
        return {key: _band(*np.array(curve)) for key, curve in curves.items()}

    def _unchanged(self, settings: tuple[str, ...]) -> bool:
        keys = {key for each in self.changes for key in each} - {"sampling.temperatures"}
        return not any(key.startswith(settings) for key in keys)


def _uses_thesis_judge(changes: Mapping[str, Any]) -> bool:
    kind, _, path = changes.get("scoring.judge", "").partition(":")
    return kind == "fairseq" and _JUDGE in PurePath(path).parts[-2:]


def _band(means: Floats, sds: Floats) -> tuple[Floats, Floats, Floats]:
    return _WINDOW * np.arange(len(means)) + (_WINDOW + 1) / 2, means - 2 * sds, means + 2 * sds
