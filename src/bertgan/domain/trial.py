"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from bertgan.domain.batching import Split
from bertgan.domain.collapse import collapse_warnings
from bertgan.domain.evaluation import evaluate_with_errors
from bertgan.domain.gan import Gan
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import Source, sample_batches, undrawn_warnings
from bertgan.ports import Metric, Progress, TrialStore

# Training runs for this many times as long as its last snapshot took, before it takes another.
_WORK_PER_SNAPSHOT = 20


@dataclass(frozen=True)
class Trial:
    """Whatever the store already holds is not done again.

    Models come as loaders, so that each is in memory only while its stage runs.
    """

    baseline: Callable[[], Source] | None
    #: Loads the generator to sample at some temperature. ``None`` leaves out its stages.
    untrained: Callable[[float], Source] | None
    gan: Callable[[], Gan]
    #: The same for the generator that the store has saved.
    trained: Callable[[float], Source]
    #: The temperature of ``before`` and ``after``, and then any further ones.
    temperatures: Sequence[float]
    #: Held-out sentences to score as the samples are, if any.
    real: Sequence[str]
    metrics: Callable[[], Sequence[Metric]]
    split: Split
    count: int
    batch_size: int
    #: How many samples of the masked model are drawn between two saves.
    block: int
    #: How the mask token reads in a sample.
    mask: str
    #: How n-gram scores split a text.
    tokens: str
    stream: Stream
    store: TrialStore
    progress: Progress
    warn: Callable[[str], None]

    def run(self) -> None:
        """Do all that is left to do."""
        if self.real:
            if not self.store.samples("real"):
                self.store.add_samples("real", self.real)
            self._score("real")
        if self.baseline:
            self._sample("baseline", self.baseline, self.batch_size)
            self._score("baseline")
        if self.untrained:
            self._curve("before", self.untrained)
        if not self.store.trained():
            self._train()
        self._curve("after", self.trained, collapse_warnings(self.store.training()))

    def _curve(
        self, model: str, load: Callable[[float], Source], warnings: Sequence[str] = ()
    ) -> None:
        usual, *further = self.temperatures
        # The usual one comes last, because "after" marks the trial as finished.
        for temperature in (*further, usual):
            stage = model if temperature == usual else f"{model}@{temperature}"
            self._sample(stage, partial(load, temperature), self.block)
            self._score(stage, warnings if stage == model else ())

    def _score(self, stage: str, known: Sequence[str] = ()) -> None:
        if stage in self.store.evaluations():
            return
        with self._timed("scoring"):
            samples = self.store.samples(stage)
            warnings = undrawn_warnings(sum(s.count(self.mask) for s in samples), self.mask)
            evaluation, errors = evaluate_with_errors(
                samples, self.metrics(), [*known, *warnings], self.tokens
            )
        self.store.add_evaluation(stage, evaluation, errors)

    def _sample(self, stage: str, load: Callable[[], Source], size: int) -> None:
        missing = range(len(self.store.samples(stage)), self.count)
        if not missing or stage in self.store.evaluations():
            return
        # A model's temperatures share their noise, which steadies its curve.
        stream = self.stream.split(stage.partition("@")[0])
        batches = sample_batches(load(), stream, missing, size, stage, self.progress)
        # Timed by the batch, so that a killed run's finished batches still count.
        for _ in missing[::size]:
            with self._timed(stage):
                self.store.add_samples(stage, next(batches))

    def _train(self) -> None:
        gan = self.gan()
        records, warned = self.store.restore_snapshot(gan.parts), False
        steps = gan.train(self.split, self.progress, done=len(records))
        # The first snapshot follows the first step, so that a disk too small shows at once.
        due = time.perf_counter()
        for step in range(len(records) + 1, gan.recipe.epochs * len(self.split.training) + 1):
            with self._timed("training"):
                records.append(next(steps))
                self.store.write_training(records)
                if (start := time.perf_counter()) >= due:
                    self.store.save_snapshot(step, gan.parts)
                    due = start + (1 + _WORK_PER_SNAPSHOT) * (time.perf_counter() - start)
            for warning in () if warned else collapse_warnings(records):
                self.warn(warning)
                warned = True
        self.store.save_models(gan.generator, gan.discriminator)

    @contextmanager
    def _timed(self, task: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.store.add_time(task, time.perf_counter() - start)
