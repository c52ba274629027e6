"""The training loop, which is the same for every objective."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.text.splits import Split
from bertgan.domain.training.schedules import Schedule, scheduled
from bertgan.domain.training.stopping import EarlyStopping
from bertgan.errors import BertganError, OutOfMemory
from bertgan.ports import Discriminator, Generator
from bertgan.ports.generator import Pending, Resumable, Update
from bertgan.ports.rows import Rows
from bertgan.ports.store import Progress
from bertgan.ports.text import Batch, Vocabulary

# A GPU is given up to this many steps before the host waits for their figures.
_QUEUED = 16


class Overtaken(dict[str, object]):
    """The record of a step that later ones have already followed, so no snapshot matches it."""


class Loss(NamedTuple):
    """One term of a step's loss: ``weight`` times the loss of the ``rows``."""

    rows: Rows
    #: The name under which the rows' loss is logged, if it is.
    name: str = ""
    weight: float = 1.0


@dataclass(frozen=True)
class Step:
    """Where training stands, and its source of randomness."""

    #: The step's number, counted from 1.
    number: int
    #: How many steps training takes in all.
    total: int
    #: The ids of the special tokens, such as ``vocabulary.mask``.
    vocabulary: Vocabulary
    stream: Stream
    with_dropout: bool
    schedule: Schedule = scheduled

    def scheduled(self, update: Update) -> Update:
        """Return an optimiser's settings at this step."""
        return self.schedule(update, self.number, self.total)

    def dropout(self, model: str = "generator") -> int | None:
        """Return the key to pass as ``dropout``; ``None`` if the user turned dropout off."""
        if not self.with_dropout:
            return None
        return int(self.stream.split(f"dropout/{model}").keys(self.number)[0]) % 2**32

    def rng(self) -> np.random.Generator:
        """Return a NumPy generator that depends only on the seed and this step's number."""
        return self.stream.split("own").rng(self.number)


class Objective(Protocol):
    """What the generator is trained to do."""

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        """Return the figures to log, and the losses on this batch of real text to learn from."""


class Validation(Protocol):
    """Measures the models on held-out sentences."""

    def __call__(
        self, generator: Generator, batches: Sequence[Batch], epoch: int, progress: Progress
    ) -> dict[str, float]:
        """Return the figures to log at the end of an epoch."""


@dataclass(frozen=True)
class Training:
    """A generator, its data, and the objective that it trains on."""

    generator: Generator
    objective: Objective
    #: The held-out loss, which is also measured before the first step.
    validation: Validation
    split: Split
    epochs: int
    update: Update
    dropout: bool
    vocabulary: Vocabulary
    stream: Stream
    #: The objective's discriminator, if it has one. It is saved with the generator.
    discriminator: Discriminator | None = None
    #: Anything else that changes in training.
    others: Mapping[str, Resumable] = field(default_factory=dict)
    #: Measures the discriminator after each epoch.
    discrimination: Validation | None = None
    schedule: Schedule = scheduled
    stopping: EarlyStopping | None = None
    #: The name of the validation's figure that early stopping watches.
    figure: str = "perplexity_bound"
    #: The name under which progress is shown, and the setting of the learning rate.
    task: str = "training"
    rate_setting: str = "training.generator.rate"

    @property
    def steps(self) -> int:
        return self.epochs * len(self.split.training)

    @property
    def models(self) -> dict[str, Resumable]:
        adversary = {"discriminator": self.discriminator} if self.discriminator else {}
        return {"generator": self.generator, **adversary}

    @property
    def parts(self) -> dict[str, Resumable]:
        """Everything that a snapshot must hold."""
        return {**self.models, **self.others, **({"best": self.stopping} if self.stopping else {})}

    def run(self, progress: Progress, done: int = 0) -> Iterator[dict[str, object]]:
        """Yield a record of each step after ``done``. An epoch's last one holds its validation."""
        progress(self.task, done, self.steps)
        while done < self.steps:
            if self.stopping and self.stopping.over:
                progress(self.task, self.steps, self.steps)
                break
            try:
                *earlier, last = self._records(done + 1, progress)
            except OutOfMemory:
                raise OutOfMemory(
                    f"The device ran out of memory in training, after step {done}. Lower "
                    "training.batch_size or data.max_ids, or set training.precision to bfloat16."
                ) from None
            yield from map(Overtaken, earlier)
            yield last
            done += len(earlier) + 1
        if self.stopping:
            self.stopping.go_back(self.models)

    def step(self, real: Batch, number: int) -> dict[str, float]:
        """Take one step, and return its figures."""
        return self._begin(real, number)[1]()

    def _begin(self, real: Batch, number: int) -> tuple[bool, Callable[[], dict[str, float]]]:
        """Begin a step. Return whether the device is still at it, and what reads its figures."""
        step = Step(number, self.steps, self.vocabulary, self.stream, self.dropout, self.schedule)
        figures, losses = self.objective.step(self.generator, real, step)
        batches = [replace(rows, weights=weight * rows.weights) for rows, _, weight in losses]
        learnt = self.generator.learn(batches, step.scheduled(self.update))
        length, names = real.ids.shape[1], [loss[1:] for loss in losses]

        def read() -> dict[str, float]:
            if not np.isfinite(learnt.norm):
                rates = self.rate_setting
                rates += " or training.discriminator.rate" if self.discriminator else ""
                raise BertganError(f"Training diverged at step {number}. Lower {rates}.")
            values = zip(names, learnt.losses, strict=True)
            named = {name: value / weight for (name, weight), value in values if name}
            return {"length": length, **figures, **named, "generator_gradient_norm": learnt.norm}

        return isinstance(learnt, Pending), read

    def _records(self, first: int, progress: Progress) -> list[dict[str, object]]:
        """Take some steps of one epoch. A GPU is given several before any of them is read."""
        split, (epochs, place) = self.split, divmod(first - 1, len(self.split.training))
        left, reads = len(split.training) - place, list[Callable[[], dict[str, float]]]()
        before: dict[str, object] = {}
        if first == 1 and split.validation:
            before["validation_before"] = self._validated(0, [self.validation], progress)
        for number in range(first, first + min(left, _QUEUED)):
            pending, read = self._begin(split.between(number - 1, number)[0], number)
            reads.append(read)
            if not pending:
                break
        records: list[dict[str, object]] = [
            {"step": number, "epoch": epochs + 1, **(before if number == 1 else {}), **read()}
            for number, read in enumerate(reads, first)
        ]
        progress(self.task, first + len(reads) - 1, self.steps)
        if len(reads) == left and split.validation:
            measures = filter(None, (self.discrimination, self.validation))
            figures = self._validated(epochs + 1, measures, progress)
            best = {"best_epoch": self.stopping.best} if self.stopping else {}
            records[-1]["validation"] = figures | best
        return records

    def _validated(
        self, epoch: int, measures: Iterable[Validation], progress: Progress
    ) -> dict[str, float]:
        figures: dict[str, float] = {}
        for measure in measures:
            figures |= measure(self.generator, self.split.validation, epoch, progress)
        if self.stopping:
            self.stopping.see(epoch, figures[self.figure], self.models)
        return figures
