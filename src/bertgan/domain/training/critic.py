"""The loop that trains a discriminator alone, against a fixed generator's texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.domain.training.statistics import accuracy, auc, calibration_error
from bertgan.errors import BertganError
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.store import Progress
from bertgan.ports.text import Floats, Vocabulary


class Phase(NamedTuple):
    """A stretch of the training, with a learning-rate schedule of its own."""

    name: str
    steps: int
    #: Takes one step with the critic, and returns the figures to log.
    learn: Callable[["Critic", Step], dict[str, float]]


class CriticData(Protocol):
    """What a discriminator learns from."""

    def phases(self) -> Sequence[Phase]:
        """Return the phases of the training, in order."""

    def validation(self, discriminator: Discriminator) -> dict[str, float]:
        """Return how well it does on held-out texts, or nothing if there are none."""


@dataclass(frozen=True)
class Critic:
    """A discriminator, with its data and its optimiser's settings."""

    discriminator: Discriminator
    data: CriticData
    update: Update
    dropout: bool
    vocabulary: Vocabulary
    stream: Stream
    schedule: Schedule

    def run(self, progress: Progress, done: int = 0) -> Iterator[dict[str, object]]:
        """Yield a record of each step after ``done``. The last one holds the validation."""
        steps = [(each, n) for each in self.data.phases() for n in range(1, each.steps + 1)]
        progress("critic", done, len(steps))
        for number, (phase, own) in enumerate(steps[done:], done + 1):
            stream = self.stream.split(phase.name)
            step = Step(own, phase.steps, self.vocabulary, stream, self.dropout, self.schedule)
            if not np.isfinite(list((figures := phase.learn(self, step)).values())).all():
                raise BertganError(
                    f"The discriminator diverged at step {number}. Lower "
                    "training.discriminator.rate."
                )
            record: dict[str, object] = {"step": number, **figures}
            if number == len(steps) and (found := self.data.validation(self.discriminator)):
                record["validation"] = found
            progress("critic", number, len(steps))
            yield record

    def learn(self, terms: Sequence[Term], step: Step) -> list[Floats]:
        """Take an optimiser step on the terms, and return their logits before it."""
        update, dropout = step.scheduled(self.update), step.dropout("discriminator")
        return self.discriminator.step(terms, update, dropout=dropout)


def separation(real: Floats, fake: Floats) -> dict[str, float]:
    """Return how well the logits tell real texts from as many fakes."""
    return {
        "pairs": len(real),
        "accuracy": accuracy(real, fake),
        "auc": auc(real, fake),
        "calibration_error": calibration_error(real, fake),
    }
