"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bertgan.domain.batching import Split
from bertgan.domain.evaluation import evaluate
from bertgan.domain.gan import Gan
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import Source, sample_batches, undrawn_warnings
from bertgan.ports import Metric, Progress, TrialStore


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
            evaluation = evaluate(samples, self.metrics(), undrawn_warnings(samples, self.mask))
        self.store.add_evaluation(stage, evaluation)

    def _sample(self, stage: str, source: Source, missing: range) -> None:
        stream = self.stream.split(stage)
        batches = sample_batches(source, stream, missing, self.batch_size, stage, self.progress)
        # Timed by the batch, so that a killed run's finished batches still count.
        for _ in missing[:: self.batch_size]:
            with self._timed(stage):
                self.store.add_samples(stage, next(batches))

    def _train(self) -> None:
        with self._timed("training"):
            gan, records = self.gan(), []
            for record in gan.train(self.split, self.progress):
                records.append(record)
                self.store.write_training(records)
            self.store.save_models(gan.generator, gan.discriminator)

    @contextmanager
    def _timed(self, task: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.store.add_time(task, time.perf_counter() - start)
