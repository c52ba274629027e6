"""One trial: sample the baseline and the generator, train, and sample the generator again."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

from bertgan.domain.evaluation import evaluate_with_errors, without_diversity
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Source, undrawn_warnings
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Training
from bertgan.domain.training.trouble import troubles
from bertgan.ports import Metric, Sampler
from bertgan.ports.generator import Resumable
from bertgan.ports.metric import Scores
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

    #: How many samples it is trained and validated on.
    fakes: int
    #: Takes the generator and those samples, and returns the discriminator's training.
    critic: Callable[[Sampler, Sequence[str]], Critic]
    #: Gives a generator's samples, as selected by the discriminator that the store has saved.
    source: Callable[[Sampler], Source]
    #: Gives the samples that it is trained on, if those of ``after`` are not of their kind.
    own_fakes: Callable[[Sampler], Source] | None = None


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
    #: How the mask token reads in a sample.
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
            self._curve("before", Lazy(lambda: self.training().generator.sampler()))
        if not self.store.trained():
            self.metrics.release()
            self._train(self.training())
        self.training.release()
        trained = Lazy(self.trained)
        if self.selecting:
            self._select(self.selecting, trained)
        self._curve("after", trained, list(troubles(self.store.training())))

    def _select(self, selecting: Selecting, sampler: Lazy[Sampler]) -> None:
        def usual() -> Source:
            return self.source(sampler(), self.temperatures[0])

        if not self.store.has_critic():
            # The fakes begin with the samples of "after", which are drawn only once.
            self._sample("after", usual)
            known = self.store.samples("after")[len(self.store.samples("fakes")) : selecting.fakes]
            if known and not selecting.own_fakes:
                self.store.add_samples("fakes", known)
            fakes = partial(selecting.own_fakes, sampler()) if selecting.own_fakes else usual
            self._draw("fakes", fakes, self.stream.split("after"), selecting.fakes)
            self._train_critic(selecting.critic(sampler(), self.store.samples("fakes")))
        self._sample("selected", lambda: selecting.source(sampler()))
        self._score("selected")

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
            fit = [self.fit(stage, sampler())] if self.fit and sampler else []
            evaluation, errors = evaluate_with_errors(
                samples, self.metrics(), [*known, *warnings], self.tokens, fit
            )
        if len(samples) < self.count:  # too little real text was held out
            evaluation = without_diversity(evaluation)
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

    def _train(self, training: Training) -> None:
        done = self.store.restore_snapshot(training.parts)
        steps = training.run(self.progress, len(done))
        log = chain(done, self._logged("training", self.store, training.parts, steps))
        for warning in troubles(log):
            self.warn(warning)
        self.store.save_models(training.generator, training.discriminator)

    def _train_critic(self, critic: Critic) -> None:
        log, parts = self.store.critic, {"discriminator": critic.discriminator}
        steps = critic.run(self.progress, len(log.restore_snapshot(parts)))
        deque(self._logged("critic", log, parts, steps), maxlen=0)
        self.store.save_critic(critic.discriminator)

    def _logged(
        self, task: str, log: Log, parts: Mapping[str, Resumable], steps: Iterator[dict[str, Any]]
    ) -> Iterator[dict[str, Any]]:
        """Yield each step's record once it is in the log, and take snapshots as they fall due."""
        # The first snapshot follows the first step, so that a disk too small shows at once.
        due = counted = time.perf_counter()
        for record in steps:
            log.add_training(record)
            yield record
            if (start := time.perf_counter()) >= due:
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
