"""Generating numbered samples as text, a block at a time, so that memory use stays bounded."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.layout import Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import clip_temperature
from bertgan.domain.sampling.run import ProgressCallback, RowSampler, SampledRow
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.text.given import as_given
from bertgan.ports.backend import Baseline
from bertgan.ports.store import Progress
from bertgan.ports.text import Ints, Tokenizer, Writer


@dataclass(frozen=True)
class Lengths:
    """The samples' lengths: random picks from ``choices`` or, if ``in_order``, ``choices[n]``."""

    choices: Sequence[int]
    in_order: bool = False

    @classmethod
    def between(cls, length: int | tuple[int, int]) -> "Lengths":
        """Return one fixed length, or every length in an inclusive (min, max) range."""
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
    """A source of text samples: a model with all its sampling settings."""

    #: ``texts(stream, sample numbers, progress callback)`` returns those samples' texts.
    texts: Callable[[Stream, Ints, ProgressCallback], list[str]]
    #: How many samples to generate in one call of ``texts``.
    block: int

    def blocks(
        self, stream: Stream, samples: range, task: str, progress: Progress
    ) -> Iterator[list[str]]:
        """Yield the samples with these numbers, in blocks. Progress counts 1,000 per sample."""
        progress(task, 1000 * samples.start, 1000 * samples.stop)
        for first in samples[:: self.block]:
            numbers = np.arange(first, min(first + self.block, samples.stop))

            def advance(share: float, first: int = first, size: int = len(numbers)) -> None:
                progress(task, round(1000 * (first + share * size)), 1000 * samples.stop)

            yield self.texts(stream, numbers, advance)


def sample_decoder(tokenizer: Writer, prefix: str, spaced: bool) -> Callable[[SampledRow], str]:
    """Return a function that decodes a row, with spaces around punctuation if ``spaced``."""
    [prefix_ids] = tokenizer.encode([prefix])
    # The tokeniser may change the prefix's case and accents, so the user's own is put back.
    letters = re.compile(rf"^(?: ?\S){{{len(tokenizer.write(prefix_ids).replace(' ', ''))}}}")

    def text(row: SampledRow) -> str:
        whole = as_given(tokenizer, row.ids, Layout.of(row.ids).text, row.given, spaced)
        return whole if spaced else prefix + letters.sub("", whole)

    return text


def masked_source(
    draw: RowSampler, tokenizer: Writer, lengths: Lengths, block: int, prefix: str, spaced: bool
) -> Source:
    """Return a source of a masked model's samples that begin with ``prefix``."""
    [prefix_ids] = tokenizer.encode([prefix])
    text = sample_decoder(tokenizer, prefix, spaced)

    def texts(stream: Stream, samples: Ints, advance: ProgressCallback) -> list[str]:
        rows = blank_rows(tokenizer.vocabulary, samples, lengths.of(stream, samples), prefix_ids)
        return [text(drawn) for drawn in draw(rows, stream, advance)]

    return Source(texts, block)


def causal_source(
    baseline: Baseline,
    tokenizer: Tokenizer,
    start: int,
    lengths: Lengths,
    batches: AdaptiveBatchSize,
    top_k: int,
    temperature: float,
) -> Source:
    """Return a source of a causal model's samples."""
    temperature = float(clip_temperature(temperature))

    def texts(stream: Stream, samples: Ints, advance: ProgressCallback) -> list[str]:
        keys = stream.split("tokens").keys(samples[:, None], np.arange(lengths.longest))
        ids = batches.map(
            lambda part: list(baseline.sample(start, keys[part], top_k, temperature)), len(keys)
        )
        advance(1.0)
        rows = zip(ids, lengths.of(stream, samples), strict=True)
        return [tokenizer.decode(row[:length].tolist()) for row, length in rows]

    return Source(texts, batches.size)


def undrawn_warnings(count: int, mask: str) -> list[str]:
    """Return a warning if ``count`` masks remain, because there were too few steps."""
    if not count:
        return []
    return [f"{count} positions were never drawn and still read {mask}. Take more sampling steps."]
