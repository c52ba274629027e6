"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from bertgan.domain.evaluation import evaluate_with_errors, without_diversity
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Source, undrawn_warnings
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Overtaken, Training
from bertgan.domain.training.trouble import troubles, useless
from bertgan.ports import Metric, Sampler
from bertgan.ports.generator import Resumable
from bertgan.ports.metric import Evaluation, Scores
from bertgan.ports.store import Log, Progress, TrialStore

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
class Selecting:
    """A discriminator that is trained on the finished generator's samples, and then picks some."""

    #: How many stored samples it is trained and validated on. With 0, it draws its own.
    fakes: int
    #: Takes the generator and those samples, and returns the discriminator's training.
    critic: Callable[[Sampler, Sequence[str]], Critic]
    #: Gives a generator's samples, as selected by the discriminator that the store has saved.
    source: Callable[[Sampler], Source]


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
    #: By stage, texts that no model wrote, to score as the samples are.
    given: Mapping[str, Sequence[str]]
    metrics: Lazy[Sequence[Metric]]
    count: int
    #: How the mask token reads in a sample, if a sample can have one.
    mask: str
    #: How n-gram scores split a text.
    tokens: str
    stream: Stream
    store: TrialStore
    progress: Progress
    warn: Callable[[str], None]
    #: Scores the generator of ``before`` or ``after`` itself, on held-out text.
    fit: Callable[[str, Sampler], Scores] | None = None
    selecting: Selecting | None = None
    #: Loads the untrained model, and gives its samples, if the training's own sampler will not do.
    untrained: tuple[Callable[[], Sampler], Callable[[Sampler, float], Source]] | None = None
    #: Does the rest of the trial once the generator is trained, in place of the stage ``after``.
    contest: Callable[["Trial"], None] | None = None

    def run(self) -> None:
        """Do all that is left to do."""
        for stage, texts in self.given.items():
            if missing := texts[len(self.store.samples(stage)) :]:
                self.store.add_samples(stage, missing)
            self._score(stage)
        if self.baseline:
            self._sample("baseline", self.baseline)
            self.baseline.release()
            self._score("baseline")
        if self.before:
            load, source = self.untrained or (lambda: self.training().generator.sampler(), None)
            self.curve("before", Lazy(load), source=source)
        if not self.store.trained():
            self.metrics.release()
            self.train("training", self.store, self.training())
            self.store.save_models(self.training().generator, self.training().discriminator)
        self.training.release()
        if self.contest:
            return self.contest(self)
        trained = Lazy(self.trained)
        if self.selecting:
            self.select(self.selecting, trained)
        warnings = [*troubles(self.store.training()), *useless(self.store.training())]
        self.curve("after", trained, warnings)

    def select(self, selecting: Selecting, sampler: Lazy[Sampler]) -> None:
        """Train the discriminator if need be, and score the samples that it selects."""

        def usual() -> Source:
            return self.source(sampler(), self.temperatures[0])

        if not self.store.has_critic():
            # The fakes begin with the samples of "after", which are drawn only once.
            self._sample("after", usual)
            known = self.store.samples("after")[len(self.store.samples("fakes")) : selecting.fakes]
            if known:
                self.store.add_samples("fakes", known)
            self._draw("fakes", usual, self.stream.split("after"), selecting.fakes)
            self.train_critic(selecting.critic(sampler(), self.store.samples("fakes")))
        self._sample("selected", lambda: selecting.source(sampler()))
        self._score("selected", () if self.contest else useless(self.store.critic.training()))

    def curve(
        self,
        model: str,
        sampler: Lazy[Sampler],
        warnings: Sequence[str] = (),
        source: Callable[[Sampler, float], Source] | None = None,
        finish: Callable[[Evaluation, Mapping[str, float]], None] | None = None,
    ) -> None:
        """Sample and score a model at each temperature. ``finish`` sees the last scores first."""
        (usual, *further), make = self.temperatures, source or self.source
        # The usual one comes last, because "after" marks the trial as finished.
        for temperature in (*further, usual):
            stage = model if temperature == usual else f"{model}@{temperature}"
            self._sample(stage, lambda: make(sampler(), temperature))  # noqa: B023
            if stage == model:
                self._score(stage, warnings, sampler, finish)
            else:
                self._score(stage)

    def train(self, task: str, log: Log, training: Training) -> None:
        """Train to the end, from the log's last snapshot."""
        done = log.restore_snapshot(training.parts)
        steps = training.run(self.progress, len(done))
        for warning in troubles(chain(done, self._logged(task, log, training.parts, steps))):
            self.warn(warning)

    def train_critic(self, critic: Critic) -> None:
        log, parts = self.store.critic, {"discriminator": critic.discriminator, **critic.others}
        steps = critic.run(self.progress, log.restore_snapshot(parts))
        deque(self._logged("critic", log, parts, steps), maxlen=0)
        self.store.save_critic(critic.whole or critic.discriminator)

    def _score(
        self,
        stage: str,
        known: Sequence[str] = (),
        sampler: Lazy[Sampler] | None = None,
        finish: Callable[[Evaluation, Mapping[str, float]], None] | None = None,
    ) -> None:
        if stage in self.store.evaluations():
            return
        with self._timed("scoring"):
            samples = self.store.samples(stage)
            masks = sum(each.count(self.mask) for each in samples) if self.mask else 0
            warnings = [*known, *undrawn_warnings(masks, self.mask)]
            fit = [self.fit(stage, sampler())] if self.fit and sampler else []
            evaluation, errors = evaluate_with_errors(
                samples, self.metrics(), warnings, self.tokens, fit
            )
        if len(samples) < self.count:  # too little real text was held out
            evaluation = without_diversity(evaluation)
        if finish:
            finish(evaluation, errors)
        self.store.add_evaluation(stage, evaluation, errors)

    def _sample(self, stage: str, load: Callable[[], Source]) -> None:
        if stage not in self.store.evaluations():
            # A model's temperatures share their noise, which steadies its curve.
            self._draw(stage, load, self.stream.split(stage.partition("@")[0]), self.count)

    def _draw(self, stage: str, load: Callable[[], Source], stream: Stream, count: int) -> None:
        if not (missing := range(len(self.store.samples(stage)), count)):
            return
        source = load()
        blocks = source.blocks(stream, missing, stage, self.progress)
        # Timed by the block, so that a killed run's finished blocks still count.
        for _ in missing[:: source.block]:
            with self._timed(stage):
                self.store.add_samples(stage, next(blocks))

    def _logged(
        self, task: str, log: Log, parts: Mapping[str, Resumable], steps: Iterator[dict[str, Any]]
    ) -> Iterator[dict[str, Any]]:
        """Yield each step's record once it is in the log, and take snapshots as they fall due."""
        # The first snapshot follows the first step, so that a disk too small shows at once.
        due = counted = time.perf_counter()
        for record in steps:
            log.add_training(record)
            yield record
            if (start := time.perf_counter()) >= due and not isinstance(record, Overtaken):
                log.save_snapshot(record["step"], parts)
                # Time is stored with each snapshot, since a stop undoes the steps after it.
                self.store.add_time(task, start - counted)
                counted = start
                due = start + (1 + _WORK_PER_SNAPSHOT) * (time.perf_counter() - start)
        self.store.add_time(task, time.perf_counter() - counted)

    @contextmanager
    def _timed(self, task: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.store.add_time(task, time.perf_counter() - start)
