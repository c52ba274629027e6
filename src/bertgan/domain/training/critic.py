"""The loop that trains a discriminator alone, against a fixed generator's texts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.domain.training.statistics import accuracy, auc, calibration_error
from bertgan.errors import BertganError
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Resumable, Update
from bertgan.ports.store import Progress, Saveable
from bertgan.ports.text import Floats, Vocabulary


class Phase(NamedTuple):
    """A stretch of the training, with a learning-rate schedule of its own."""

    name: str
    steps: int
    #: Takes one step with the critic, and returns the figures to log. A figure called ``useful``
    #: ends the phase early.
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
    #: What is saved at the end, if the classifier is only a part of it.
    whole: Saveable | None = None
    #: Anything else that changes in training.
    others: Mapping[str, Resumable] = field(default_factory=dict)

    def run(
        self, progress: Progress, done: Sequence[Mapping[str, Any]] = ()
    ) -> Iterator[dict[str, Any]]:
        """Yield a record of each step after those ``done``. The last has the validation."""
        phases, number = [phase for phase in self.data.phases() if phase.steps], 0
        total = sum(phase.steps for phase in phases)
        progress("critic", len(done), total)
        for phase in phases:
            for own in range(1, phase.steps + 1):
                if (number := number + 1) <= len(done):
                    record = dict(done[number - 1])
                else:
                    record = self._record(phase, own, number, last=phase is phases[-1])
                    progress("critic", total if "validation" in record else number, total)
                    yield record
                if record.get("useful"):
                    break

    def _record(self, phase: Phase, own: int, number: int, last: bool) -> dict[str, Any]:
        stream = self.stream.split(phase.name)
        step = Step(own, phase.steps, self.vocabulary, stream, self.dropout, self.schedule)
        if not np.isfinite(list((figures := phase.learn(self, step)).values())).all():
            raise BertganError(
                f"The discriminator diverged at step {number}. Lower training.discriminator.rate."
            )
        over = last and (own == phase.steps or figures.get("useful"))
        found = self.data.validation(self.discriminator) if over else None
        return {"step": number, **figures, **({"validation": found} if found else {})}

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
