"""Samples as text, one batch at a time, so that memory does not grow with their number."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bertgan.domain.batching import unpadded
from bertgan.domain.noise import Stream
from bertgan.domain.plans import Planner, after
from bertgan.ports import Baseline, Batch, Chains, Ints, Plan, Progress, Sampler, Tokenizer, Writer

_STEPS_PER_SLICE = 10


class Source(Protocol):
    """A model with all its sampling settings."""

    def __call__(
        self, stream: Stream, samples: Ints, advance: Callable[[float], None]
    ) -> list[str]:
        """The samples with these numbers. ``advance`` hears what share of the work is done."""


def run_plan(sampler: Sampler, plan: Plan, advance: Callable[[float], None]) -> Batch:
    """Run a whole plan, in slices short enough to show progress and to stop promptly."""
    chains = Chains(plan.start.ids, np.zeros(plan.start.ids.shape, np.float32))
    for first in range(0, plan.steps, _STEPS_PER_SLICE):
        stop = min(first + _STEPS_PER_SLICE, plan.steps)
        chains = sampler.run(plan, chains, first, stop)
        advance(stop / plan.steps)
    return Batch(chains.ids, plan.start.lengths)


def texts(tokenizer: Tokenizer, batch: Batch) -> list[str]:
    """Each sentence's text, without its start and end tokens."""
    rows = zip(batch.ids, batch.lengths, strict=True)
    return [tokenizer.decode(ids[1 : length - 1].tolist()) for ids, length in rows]


@dataclass(frozen=True)
class Lengths:
    """Each sample's length: one of the choices at random, or else the one with its number."""

    choices: Sequence[int]
    in_order: bool = False

    def of(self, stream: Stream, samples: Ints) -> Ints:
        picks = stream.split("lengths").uniform(samples) * len(self.choices)
        return np.array([self.choices[int(pick)] for pick in (samples if self.in_order else picks)])


@dataclass(frozen=True)
class Drawer:
    """Draws any number of samples, with like lengths in a batch so that little is padding."""

    sampler: Sampler
    planner: Planner
    batch_size: int

    def __call__(
        self, stream: Stream, samples: Ints, lengths: Ints, advance: Callable[[float], None]
    ) -> list[list[int]]:
        """Each sample's ids, with its start and end tokens."""
        order, drawn = np.argsort(lengths, kind="stable"), list[list[int]]()
        for first in range(0, len(order), self.batch_size):
            rows = order[first : first + self.batch_size]

            def inner(share: float, first: int = first, size: int = len(rows)) -> None:
                advance((first + share * size) / len(order))

            plan = self.planner(stream, samples[rows], lengths[rows])
            drawn += unpadded(run_plan(self.sampler, plan, inner))
        return [drawn[place] for place in np.argsort(order)]


@dataclass(frozen=True)
class MaskedSource:
    """Samples of a masked language model, in the thesis's spaced form."""

    drawer: Drawer
    tokenizer: Tokenizer
    lengths: Lengths

    def __call__(
        self, stream: Stream, samples: Ints, advance: Callable[[float], None]
    ) -> list[str]:
        drawn = self.drawer(stream, samples, self.lengths.of(stream, samples), advance)
        return [self.tokenizer.decode(ids[1:-1]) for ids in drawn]


@dataclass(frozen=True)
class WrittenSource:
    """The same samples as a person writes them, or the continuations of a prefix."""

    sampler: Sampler
    tokenizer: Writer
    planner: Planner
    lengths: Lengths
    prefix: str
    spaced: bool

    def __call__(
        self, stream: Stream, samples: Ints, advance: Callable[[float], None]
    ) -> list[str]:
        [prefix] = self.tokenizer.encode([self.prefix])
        plan = self.planner(stream, samples, self.lengths.of(stream, samples))
        batch = run_plan(self.sampler, after(prefix, plan), advance)
        if self.spaced:
            return texts(self.tokenizer, batch)
        # The tokeniser may change the prefix's case and accents, so the user's own is put back.
        letters = len(self.tokenizer.write(prefix).replace(" ", ""))
        rows = zip(batch.ids, batch.lengths, strict=True)
        wholes = (self.tokenizer.write(ids[1 : length - 1].tolist()) for ids, length in rows)
        return [self.prefix + re.sub(rf"^(?: ?\S){{{letters}}}", "", whole) for whole in wholes]


@dataclass(frozen=True)
class CausalSource:
    """Samples of a left-to-right model."""

    baseline: Baseline
    tokenizer: Tokenizer
    start: int
    lengths: Lengths
    top_k: int
    temperature: float

    def __call__(
        self, stream: Stream, samples: Ints, advance: Callable[[float], None]
    ) -> list[str]:
        keys = stream.split("tokens").keys(samples[:, None], np.arange(max(self.lengths.choices)))
        ids = self.baseline.sample(self.start, keys, self.top_k, self.temperature)
        advance(1.0)
        rows = zip(ids, self.lengths.of(stream, samples), strict=True)
        return [self.tokenizer.decode(row[:length].tolist()) for row, length in rows]


def sample_batches(
    source: Source, stream: Stream, samples: range, batch_size: int, task: str, progress: Progress
) -> Iterator[list[str]]:
    """The samples numbered by ``samples``. Progress is in thousandths of a sample."""
    progress(task, 1000 * samples.start, 1000 * samples.stop)
    for first in samples[::batch_size]:
        numbers = np.arange(first, min(first + batch_size, samples.stop))

        def advance(share: float, first: int = first, size: int = len(numbers)) -> None:
            progress(task, round(1000 * (first + share * size)), 1000 * samples.stop)

        yield source(stream, numbers, advance)


def undrawn_warnings(count: int, mask: str) -> list[str]:
    """A warning, if there were too few steps to visit every site."""
    if not count:
        return []
    return [f"{count} sites were never drawn and still read {mask}. Take more sampling steps."]
