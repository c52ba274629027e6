"""Noticing, during training, that the generator says fewer and fewer things."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bertgan.domain.training.fakes import Fakes
from bertgan.ports import Batch

_WINDOW = 5
_COLLAPSED = 0.5


def diversity(fakes: Fakes, real: Batch) -> float:
    """How many different tokens were drawn, over how many the real batch has at those sites."""
    ours, theirs = (np.take_along_axis(b.ids, fakes.sites, 1) for b in (fakes.batch, real))
    return len(np.unique(ours[fakes.drawn])) / len(np.unique(theirs[fakes.drawn]))


def collapse_warnings(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """A warning, if five steps' mean diversity ever fell below half that of the first five."""
    logged = [record for record in records if "fake_diversity" in record]
    if len(logged) < _WINDOW:
        return []
    means = np.convolve([r["fake_diversity"] for r in logged], np.ones(_WINDOW), "valid")
    return [
        f"Diversity collapsed by training step {logged[place + _WINDOW - 1]['step']}: the fakes "
        "had under half as many different tokens as at the start. Lower training.generator.rate, "
        "or raise training.mlm_weight, training.kl or training.minibatch."
        for place in np.flatnonzero(means < _COLLAPSED * means[0])[:1]
    ]
