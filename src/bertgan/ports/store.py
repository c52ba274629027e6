"""Where a trial keeps its work, and who hears of its progress."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from bertgan.ports.generator import Resumable
from bertgan.ports.metric import Evaluation


class Saveable(Protocol):
    """Anything that writes itself into a model's folder."""

    def save(self, folder: Path) -> None:
        """Write into a folder that exists."""


class Log(Protocol):
    """Where one model's training keeps its records and its snapshot."""

    def training(self) -> list[dict[str, Any]]:
        """Return the training log."""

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
        """Return the samples of a stage so far."""

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        """Keep one more batch. If stopped, it may keep only the first few samples."""

    def evaluations(self) -> dict[str, Evaluation]:
        """Return the scores of the finished stages."""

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
        """The log of a discriminator that is trained alone, after the generator."""

    def save_critic(self, discriminator: Saveable) -> None:
        """Finish the discriminator's training, and forget what an earlier one selected."""

    def has_critic(self) -> bool:
        """Whether the discriminator's training is finished."""

    def add_time(self, task: str, seconds: float) -> None:
        """Add to the time spent on a task."""


class ContestStore(TrialStore, Protocol):
    """Also keeps the *candidates*, which are the generators that a trial chooses between."""

    def errors(self) -> dict[str, dict[str, float]]:
        """Return the standard errors of the finished stages' scores."""

    def log_of(self, candidate: str) -> Log:
        """Return the log of a candidate's training."""

    def has_candidate(self, candidate: str) -> bool:
        """Whether a candidate is saved."""

    def copy_generator(self, candidate: str) -> None:
        """Save the trained generator as a candidate."""

    def save_candidate(
        self, candidate: str, generator: Saveable, discriminator: Saveable | None
    ) -> None:
        """Finish a candidate's training, and forget the samples of any earlier one."""

    def conclude(self, comparison: Mapping[str, Any]) -> None:
        """Store the comparison, and make the candidate that it has ``kept`` the generator."""


class Progress(Protocol):
    """Hears how far a task has come."""

    def __call__(self, task: str, done: int, total: int, /) -> None:
        """Called when a task starts, and then as it advances."""
