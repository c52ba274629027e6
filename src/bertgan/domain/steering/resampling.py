"""Resampling among several candidates (Deng et al., 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.run import Advance, Drawer, Drawn, Scorer
from bertgan.domain.sampling.state import Row
from bertgan.errors import BertganError

_TRIES = 8


@dataclass(frozen=True)
class Resampling:
    """Draws each row several times, and keeps one with a chance in proportion to its weight.

    The more candidates, the nearer the result is to the scorer's target. Scores that lie far
    apart make it the best of them. A row's candidates have its length, so lengths are not steered.
    """

    draw: Drawer
    score: Scorer
    candidates: int

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        count = self.candidates
        copies = [replace(row, numbers=(*row.numbers, n)) for row in rows for n in range(count)]
        drawn = self.draw(copies, stream, advance)
        keys = stream.split("resampling").keys(*np.array([row.numbers for row in rows]).T)
        noise = gumbel(keys[:, None], np.arange(count, dtype=np.int32))
        chosen = (self.score(drawn).reshape(noise.shape) + noise).argmax(1)
        return [drawn[count * row + copy] for row, copy in enumerate(chosen)]


@dataclass(frozen=True)
class Insisting:
    """Draws a row again while its score is −∞, which says that the text must not be written."""

    draw: Drawer
    score: Scorer

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        drawn = self.draw(rows, stream, advance)
        doubtful, tries = [n for n, row in enumerate(rows) if row.free], 1
        while doubtful:
            scores = self.score([drawn[n] for n in doubtful])
            if not (doubtful := np.array(doubtful)[np.isneginf(scores)].tolist()):
                break
            if tries == _TRIES:
                raise BertganError(
                    f"The guide gave -inf to every candidate for a text, {_TRIES} times over. "
                    "Raise the number of candidates, or give finite scores that rise as a text "
                    "comes nearer to what you want."
                )
            again = self.draw([rows[n] for n in doubtful], stream.split(f"insisting/{tries}"))
            for n, each in zip(doubtful, again, strict=True):
                drawn[n] = each
            tries += 1
        return drawn
