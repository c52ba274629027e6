"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from bertgan.domain.evaluation import evaluate_with_errors
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Source, undrawn_warnings
from bertgan.domain.training.collapse import CollapseWatch, collapse_warnings
from bertgan.domain.training.loop import Training
from bertgan.ports import Metric, Progress, Sampler, Scores, TrialStore

Model = TypeVar("Model")

# Snapshots are spaced to take at most 5% of training time.
_WORK_PER_SNAPSHOT = 20


class Lazy(Generic[Model]):
    """Something large, which is loaded on first use and kept until it is released."""

    def __init__(self, load: Callable[[], Model]) -> None:
        self._load, self._held = load, list[Model]()

    def __call__(self) -> Model:
        if not self._held:
            self._held.append(self._load())
        return self._held[0]

    def release(self) -> None:
        self._held.clear()


@dataclass(frozen=True)
class Trial:
    """A trial's stages, in order. Work that the store already holds is not done again.

    Each model is released after its last stage, and the judge for as long as training takes.
    """

    baseline: Lazy[Source] | None
    training: Lazy[Training]
    #: Loads the generator that the store has saved.
    trained: Callable[[], Sampler]
    #: Gives a generator's samples at some temperature.
    source: Callable[[Sampler, float], Source]
    #: Whether to sample the generator before it is trained.
    before: bool
    #: The temperature of ``before`` and ``after``, and then any further ones.
    temperatures: Sequence[float]
    #: Held-out sentences to score as the samples are, if any.
    real: Sequence[str]
    metrics: Lazy[Sequence[Metric]]
    count: int
    #: How the mask token reads in a sample.
    mask: str
    #: How n-gram scores split a text.
    tokens: str
    stream: Stream
    store: TrialStore
    progress: Progress
    warn: Callable[[str], None]
    #: Scores a generator itself, on held-out text.
    fit: Callable[[Sampler], Scores] | None = None

    def run(self) -> None:
        """Do all that is left to do."""
        if self.real:
            if missing := self.real[len(self.store.samples("real")) :]:
                self.store.add_samples("real", missing)
            self._score("real")
        if self.baseline:
            self._sample("baseline", self.baseline)
            self.baseline.release()
            self._score("baseline")
        if self.before:
            self._curve("before", Lazy(lambda: self.training().generator.sampler()))
        if not self.store.trained():
            self.metrics.release()
            self._train(self.training())
        self.training.release()
        self._curve("after", Lazy(self.trained), collapse_warnings(self.store.training()))

    def _curve(self, model: str, sampler: Lazy[Sampler], warnings: Sequence[str] = ()) -> None:
        usual, *further = self.temperatures
        # The usual one comes last, because "after" marks the trial as finished.
        for temperature in (*further, usual):
            stage = model if temperature == usual else f"{model}@{temperature}"
            self._sample(stage, lambda: self.source(sampler(), temperature))  # noqa: B023
            if stage == model:
                self._score(stage, warnings, sampler)
            else:
                self._score(stage)

    def _score(
        self, stage: str, known: Sequence[str] = (), sampler: Lazy[Sampler] | None = None
    ) -> None:
        if stage in self.store.evaluations():
            return
        with self._timed("scoring"):
            samples = self.store.samples(stage)
            warnings = undrawn_warnings(sum(s.count(self.mask) for s in samples), self.mask)
            fit = [self.fit(sampler())] if self.fit and sampler else []
            evaluation, errors = evaluate_with_errors(
                samples, self.metrics(), [*known, *warnings], self.tokens, fit
            )
        self.store.add_evaluation(stage, evaluation, errors)

    def _sample(self, stage: str, load: Callable[[], Source]) -> None:
        missing = range(len(self.store.samples(stage)), self.count)
        if not missing or stage in self.store.evaluations():
            return
        # A model's temperatures share their noise, which steadies its curve.
        source, stream = load(), self.stream.split(stage.partition("@")[0])
        blocks = source.blocks(stream, missing, stage, self.progress)
        # Timed by the block, so that a killed run's finished blocks still count.
        for _ in missing[:: source.block]:
            with self._timed(stage):
                self.store.add_samples(stage, next(blocks))

    def _train(self, training: Training) -> None:
        done, watch = self.store.restore_snapshot(training.parts), CollapseWatch()
        for warning in (each for record in done for each in watch.see(record)):
            self.warn(warning)
        # The first snapshot follows the first step, so that a disk too small shows at once.
        due = counted = time.perf_counter()
        for step, record in enumerate(training.run(self.progress, len(done)), len(done) + 1):
            self.store.add_training(record)
            for warning in watch.see(record):
                self.warn(warning)
            if (start := time.perf_counter()) >= due:
                self.store.save_snapshot(step, training.parts)
                # Time is stored with each snapshot, since a stop undoes the steps after it.
                self.store.add_time("training", start - counted)
                counted = start
                due = start + (1 + _WORK_PER_SNAPSHOT) * (time.perf_counter() - start)
        self.store.add_time("training", time.perf_counter() - counted)
        self.store.save_models(training.generator, training.discriminator)

    @contextmanager
    def _timed(self, task: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.store.add_time(task, time.perf_counter() - start)
