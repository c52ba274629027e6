"""Numbered samples as text, a block at a time, so that memory does not grow with their number."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.halving import Halving
from bertgan.domain.layout import Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import bounded
from bertgan.domain.sampling.run import Advance, Drawer, Drawn
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.text.given import as_given
from bertgan.ports import Baseline, Ints, Progress, Tokenizer, Writer


@dataclass(frozen=True)
class Lengths:
    """The samples' lengths: random ones of the choices, or the nth for sample n if ``in_order``."""

    choices: Sequence[int]
    in_order: bool = False

    @classmethod
    def between(cls, length: int | tuple[int, int]) -> "Lengths":
        """One length, or all from the least to the greatest."""
        return cls([length] if isinstance(length, int) else range(length[0], length[1] + 1))

    @property
    def longest(self) -> int:
        return self.choices[-1] if isinstance(self.choices, range) else max(self.choices)

    @property
    def varied(self) -> bool:
        return any(length != self.choices[0] for length in self.choices)

    def of(self, stream: Stream, samples: Ints) -> Ints:
        picks = stream.split("lengths").uniform(samples) * len(self.choices)
        return np.array([self.choices[int(pick)] for pick in (samples if self.in_order else picks)])


@dataclass(frozen=True)
class Source:
    """A model with all its sampling settings."""

    #: From the samples' numbers, their texts.
    texts: Callable[[Stream, Ints, Advance], list[str]]
    #: How many to ask it for at a time.
    block: int

    def blocks(
        self, stream: Stream, samples: range, task: str, progress: Progress
    ) -> Iterator[list[str]]:
        """The samples numbered by ``samples``. Progress is in thousandths of a sample."""
        progress(task, 1000 * samples.start, 1000 * samples.stop)
        for first in samples[:: self.block]:
            numbers = np.arange(first, min(first + self.block, samples.stop))

            def advance(share: float, first: int = first, size: int = len(numbers)) -> None:
                progress(task, round(1000 * (first + share * size)), 1000 * samples.stop)

            yield self.texts(stream, numbers, advance)


def sample_writer(tokenizer: Writer, prefix: str, spaced: bool) -> Callable[[Drawn], str]:
    """Gives a row's text, spaced or as a person writes it."""
    [head] = tokenizer.encode([prefix])
    # The tokeniser may change the prefix's case and accents, so the user's own is put back.
    letters = re.compile(rf"^(?: ?\S){{{len(tokenizer.write(head).replace(' ', ''))}}}")

    def text(row: Drawn) -> str:
        whole = as_given(tokenizer, row.ids, Layout.of(row.ids).text, row.given, spaced)
        return whole if spaced else prefix + letters.sub("", whole)

    return text


def masked_source(
    draw: Drawer, tokenizer: Writer, lengths: Lengths, block: int, prefix: str, spaced: bool
) -> Source:
    """Samples of a masked model that go on from ``prefix``."""
    [head], text = tokenizer.encode([prefix]), sample_writer(tokenizer, prefix, spaced)

    def texts(stream: Stream, samples: Ints, advance: Advance) -> list[str]:
        rows = blank_rows(tokenizer.vocabulary, samples, lengths.of(stream, samples), head)
        return [text(drawn) for drawn in draw(rows, stream, advance)]

    return Source(texts, block)


def causal_source(
    baseline: Baseline,
    tokenizer: Tokenizer,
    start: int,
    lengths: Lengths,
    batches: Halving,
    top_k: int,
    temperature: float,
) -> Source:
    """Samples of a left-to-right model."""
    temperature = float(bounded(temperature))

    def texts(stream: Stream, samples: Ints, advance: Advance) -> list[str]:
        keys = stream.split("tokens").keys(samples[:, None], np.arange(lengths.longest))
        ids = batches.map(
            lambda part: list(baseline.sample(start, keys[part], top_k, temperature)), len(keys)
        )
        advance(1.0)
        rows = zip(ids, lengths.of(stream, samples), strict=True)
        return [tokenizer.decode(row[:length].tolist()) for row, length in rows]

    return Source(texts, batches.size)


def undrawn_warnings(count: int, mask: str) -> list[str]:
    """A warning, if there were too few steps to visit every site."""
    if not count:
        return []
    return [f"{count} sites were never drawn and still read {mask}. Take more sampling steps."]
