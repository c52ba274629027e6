"""Scores, and where a trial keeps its work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from bertgan.ports.models import Resumable
from bertgan.ports.showing import Grid, Shown, figure


@dataclass(frozen=True)
class Scores:
    """What a metric found."""

    #: Each score by name. ``None`` stands for one that is undefined.
    values: dict[str, float | None] = field(default_factory=dict)
    #: For each value, everything that it depends on besides the samples' text.
    signatures: dict[str, str] = field(default_factory=dict)
    #: Shown to the user, and kept with the scores.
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
    #: Their mean length in the tokens that n-gram scores count.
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


class Saveable(Protocol):
    """Anything that writes itself into a model's folder."""

    def save(self, folder: Path) -> None:
        """Write into a folder that exists."""


class Log(Protocol):
    """Where one model's training keeps its records and its snapshot."""

    def training(self) -> list[dict[str, Any]]:
        """The training log."""

    def add_training(self, record: Mapping[str, object]) -> None:
        """Add one step's record to the end of the training log."""

    def save_snapshot(self, step: int, models: Mapping[str, Resumable]) -> None:
        """Keep the state of training after a step that is already in the log."""

    def restore_snapshot(self, models: Mapping[str, Resumable]) -> list[dict[str, Any]]:
        """Put the models and the log back as they were at the last snapshot. Returns that log.

        With no snapshot, the models are left alone and the log is emptied.
        """


class TrialStore(Log, Protocol):
    """Where a trial keeps its work, so that it can go on after being stopped."""

    def samples(self, stage: str) -> list[str]:
        """The samples of a stage so far."""

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        """Keep one more batch. If stopped, it may keep only the first few samples."""

    def evaluations(self) -> dict[str, Evaluation]:
        """The scores of the finished stages."""

    def add_evaluation(
        self, stage: str, evaluation: Evaluation, errors: Mapping[str, float]
    ) -> None:
        """Finish a stage, with its scores' standard errors over samples."""

    def save_models(self, generator: Saveable, discriminator: Saveable | None) -> None:
        """Finish training, and forget the samples and scores of any generator trained before."""

    def trained(self) -> bool:
        """Whether training is finished."""

    @property
    def critic(self) -> Log:
        """That of a discriminator that is trained alone, after the generator."""

    def save_critic(self, discriminator: Saveable) -> None:
        """Finish that training, and forget what any earlier discriminator selected."""

    def has_critic(self) -> bool:
        """Whether that training is finished."""

    def add_time(self, task: str, seconds: float) -> None:
        """Add to the time spent on a task."""


class Progress(Protocol):
    """Hears how far a task has come."""

    def __call__(self, task: str, done: int, total: int, /) -> None:
        """Called when a task starts, and then as it advances."""
