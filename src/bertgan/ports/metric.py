"""The Metric port, and the scores that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bertgan.ports.showing import Grid, Shown, figure


@dataclass(frozen=True)
class Scores:
    """The scores that one metric gives to a set of samples."""

    #: Each score by name. ``None`` stands for one that is undefined.
    values: dict[str, float | None] = field(default_factory=dict)
    #: For each value, everything that it depends on besides the samples' text.
    signatures: dict[str, str] = field(default_factory=dict)
    #: Warnings, which are shown to the user and kept with the scores.
    warnings: list[str] = field(default_factory=list)
    #: Standard errors over samples. If ``None``, a trial finds them by measuring subsets.
    errors: dict[str, float] | None = None


class Metric(Protocol):
    """Turns samples into scores."""

    def measure(self, samples: Sequence[str]) -> Scores:
        """Score the samples. Nothing carries over from one call to the next."""


@dataclass(frozen=True, repr=False)
class Evaluation(Shown):
    """Every score of one set of samples."""

    #: The number of samples.
    count: int
    #: The samples' mean length, in the tokens that n-gram scores count.
    mean_length: float
    #: Each score by name; ``None`` if it is undefined.
    scores: dict[str, float | None]
    #: For each score, what it depends on. Compare scores only where these agree.
    signatures: dict[str, str]
    #: Why a score is missing, zero or not to be trusted.
    warnings: list[str]

    def _grid(self) -> Grid:
        sizes = {"samples": f"{self.count:,}", "mean_length": figure(self.mean_length)}
        figures = sizes | {name: figure(value) for name, value in self.scores.items()}
        return Grid("Scores", {"": figures}, [f"Warning: {each}" for each in self.warnings])
