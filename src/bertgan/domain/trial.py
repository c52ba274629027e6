"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bertgan.domain.batching import Split
from bertgan.domain.evaluation import evaluate_with_errors
from bertgan.domain.gan import Gan
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import Source, sample_batches, undrawn_warnings
from bertgan.ports import Metric, Progress, Trainable, TrialStore

# Training runs for this many times as long as its last snapshot took, before it takes another.
_WORK_PER_SNAPSHOT = 20


@dataclass(frozen=True)
class Trial:
    """Whatever the store already holds is not done again.

    Models come as loaders, so that each is in memory only while its stage runs.
    """

    baseline: Callable[[], Source] | None
    untrained: Callable[[], Source]
    gan: Callable[[], Gan]
    #: Loads the generator that the store has saved.
    trained: Callable[[], Source]
    metrics: Callable[[], Sequence[Metric]]
    split: Split
    count: int
    batch_size: int
    #: How the mask token reads in a sample.
    mask: str
    #: How n-gram scores split a text.
    tokens: str
    stream: Stream
    store: TrialStore
    progress: Progress

    def run(self) -> None:
        """Do all that is left to do."""
        if self.baseline:
            self._stage("baseline", self.baseline)
        self._stage("before", self.untrained)
        if not self.store.trained():
            self._train()
        self._stage("after", self.trained)

    def _stage(self, stage: str, load: Callable[[], Source]) -> None:
        if stage in self.store.evaluations():
            return
        if missing := range(len(self.store.samples(stage)), self.count):
            self._sample(stage, load(), missing)
        with self._timed("scoring"):
            samples = self.store.samples(stage)
            warnings = undrawn_warnings(sum(s.count(self.mask) for s in samples), self.mask)
            evaluation, errors = evaluate_with_errors(
                samples, self.metrics(), warnings, self.tokens
            )
        self.store.add_evaluation(stage, evaluation, errors)

    def _sample(self, stage: str, source: Source, missing: range) -> None:
        stream = self.stream.split(stage)
        batches = sample_batches(source, stream, missing, self.batch_size, stage, self.progress)
        # Timed by the batch, so that a killed run's finished batches still count.
        for _ in missing[:: self.batch_size]:
            with self._timed(stage):
                self.store.add_samples(stage, next(batches))

    def _train(self) -> None:
        gan = self.gan()
        models: dict[str, Trainable] = {"generator": gan.generator}
        if gan.discriminator:
            models["discriminator"] = gan.discriminator
        records = self.store.restore_snapshot(models)
        steps = gan.train(self.split, self.progress, done=len(records))
        # The first snapshot follows the first step, so that a disk too small shows at once.
        due = time.perf_counter()
        for step in range(len(records) + 1, gan.recipe.epochs * len(self.split.training) + 1):
            with self._timed("training"):
                records.append(next(steps))
                self.store.write_training(records)
                if (start := time.perf_counter()) >= due:
                    self.store.save_snapshot(step, models)
                    due = start + (1 + _WORK_PER_SNAPSHOT) * (time.perf_counter() - start)
        self.store.save_models(gan.generator, gan.discriminator)

    @contextmanager
    def _timed(self, task: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.store.add_time(task, time.perf_counter() - start)
