"""Resampling among several candidates (Deng et al., 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.run import ProgressCallback, RowSampler, SampledRow, Scorer
from bertgan.domain.sampling.state import Row
from bertgan.errors import BertganError

_TRIES = 8


@dataclass(frozen=True)
class Resampling:
    """Samples several candidates for each row, and keeps one with probability ∝ ``exp(score)``.

    The more candidates, the nearer the result is to the scorer's target distribution. If the scores
    lie far apart, the best candidate is kept. All of a row's candidates have the same length, so
    lengths are not steered.
    """

    draw: RowSampler
    score: Scorer
    candidates: int

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: ProgressCallback | None = None
    ) -> list[SampledRow]:
        count = self.candidates
        copies = [replace(row, numbers=(*row.numbers, n)) for row in rows for n in range(count)]
        drawn = self.draw(copies, stream, advance)
        keys = stream.split("resampling").keys(*np.array([row.numbers for row in rows]).T)
        noise = gumbel(keys[:, None], np.arange(count, dtype=np.int32))
        chosen = (self.score(drawn).reshape(noise.shape) + noise).argmax(1)
        return [drawn[count * row + copy] for row, copy in enumerate(chosen)]


@dataclass(frozen=True)
class RejectionSampling:
    """Samples a row again while its score is −∞, by which a guide forbids a text."""

    draw: RowSampler
    score: Scorer

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: ProgressCallback | None = None
    ) -> list[SampledRow]:
        drawn = self.draw(rows, stream, advance)
        pending = [n for n, row in enumerate(rows) if row.free]
        tries = 1
        while pending:
            scores = self.score([drawn[n] for n in pending])
            if not (pending := np.array(pending)[np.isneginf(scores)].tolist()):
                break
            if tries == _TRIES:
                raise BertganError(
                    f"The guide gave -inf to every candidate for a text, {_TRIES} times over. "
                    "Raise the number of candidates, or give finite scores that rise as a text "
                    "comes nearer to what you want."
                )
            again = self.draw([rows[n] for n in pending], stream.split(f"insisting/{tries}"))
            for n, each in zip(pending, again, strict=True):
                drawn[n] = each
            tries += 1
        return drawn
