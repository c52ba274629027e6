"""Noticing, during training, that the generator says fewer and fewer things."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bertgan.domain.training.fakes import Fakes
from bertgan.ports import Batch

_WINDOW = 5
_COLLAPSED = 0.5
_WARNING = (
    "Diversity collapsed by training step {}: the fakes had under half as many different tokens "
    "as at the start. Lower training.generator.rate, or raise training.mlm_weight, training.kl or "
    "training.minibatch."
)


def diversity(fakes: Fakes, real: Batch) -> float:
    """How many different tokens were drawn, over how many the real batch has at those sites."""
    ours, theirs = (np.take_along_axis(b.ids, fakes.sites, 1) for b in (fakes.batch, real))
    return len(np.unique(ours[fakes.drawn])) / len(np.unique(theirs[fakes.drawn]))


class CollapseWatch:
    """Warns once, when five steps' mean diversity falls below half that of the first five."""

    def __init__(self) -> None:
        self._latest = deque[float](maxlen=_WINDOW)
        self._first: float | None = None
        self._warned = False

    def see(self, record: Mapping[str, Any]) -> list[str]:
        """Take in the next step's record. Returns the warning, if it is due at this step."""
        if self._warned or "fake_diversity" not in record:
            return []
        self._latest.append(record["fake_diversity"])
        if len(self._latest) < _WINDOW:
            return []
        if self._first is None:
            self._first = sum(self._latest)
        self._warned = sum(self._latest) < _COLLAPSED * self._first
        return [_WARNING.format(record["step"])] if self._warned else []


def collapse_warnings(records: Iterable[Mapping[str, Any]]) -> list[str]:
    """A warning, if diversity collapsed anywhere in a training log."""
    watch = CollapseWatch()
    return [warning for record in records for warning in watch.see(record)]
