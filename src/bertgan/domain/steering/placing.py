"""Choosing where in a row the words go that it must include."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import perturbed
from bertgan.domain.sampling.infill import PIECE
from bertgan.domain.sampling.state import Row
from bertgan.ports import Bools


@dataclass(frozen=True)
class Placing:
    """Fixes each word in turn, at a place drawn by the probability of its first token there."""

    #: Each one's ids.
    words: Sequence[Sequence[int]]
    #: ``[tokens]``: which would go on the word before them.
    joins: Bools

    def fits(self, row: Row) -> bool:
        return _packs(self._stretches(row), tuple(map(len, self.words)))

    def __call__(self, rows: Sequence[Row], read: Reader, stream: Stream) -> list[Row]:
        """The rows with the words fixed in them. They must fit."""
        rows = list(rows)
        for number, word in enumerate(self.words):
            later = tuple(map(len, self.words[number + 1 :]))
            starts = [list(self._starts(row, word, later)) for row in rows]
            pairs = zip(rows, starts, strict=True)
            found = read([Question(r.ids, s, [word[0]] * len(s)) for r, s in pairs], 0)
            for n, (row, sites, (_, fit)) in enumerate(zip(rows, starts, found, strict=True)):
                key = stream.split("places").keys(*row.numbers, number)
                scores = perturbed(fit[:, 0], np.array(sites, np.int32), key, 1)
                rows[n] = _with(row, word, sites[scores.argmax()])
        return rows

    def _starts(self, row: Row, word: Sequence[int], later: tuple[int, ...]) -> Iterator[int]:
        """The places for a word that leave room for words of the ``later`` sizes."""
        usable = self._usable(row)
        for start in sorted(usable):
            rest = usable - set(range(start, start + len(word)))
            if len(usable) - len(rest) == len(word) and _packs(_runs(rest), later):
                yield start

    def _stretches(self, row: Row) -> tuple[int, ...]:
        return _runs(self._usable(row))

    def _usable(self, row: Row) -> set[int]:
        """The free sites, but for those that are part of a word of the fixed text."""
        last = Layout.of(row.ids).text[-1]
        return {
            site
            for site, kind in row.free.items()
            if kind != PIECE and (site == last or not self.joins[row.ids[site + 1]])
        }


def _with(row: Row, word: Sequence[int], start: int) -> Row:
    stop = start + len(word)
    free = {site: kind for site, kind in row.free.items() if not start <= site < stop}
    return replace(row, ids=[*row.ids[:start], *word, *row.ids[stop:]], free=free)


def _runs(sites: set[int]) -> tuple[int, ...]:
    """The sizes of the unbroken stretches, in rising order.

    >>> _runs({1, 2, 3, 7})
    (1, 3)
    """
    ordered = np.array(sorted(sites))
    return tuple(sorted(map(len, np.split(ordered, 1 + np.flatnonzero(np.diff(ordered) > 1)))))


@lru_cache(maxsize=10_000)
def _packs(stretches: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    """Whether words of these sizes can share these stretches, with none split between two.

    >>> _packs((2, 2), (3,)), _packs((2, 3), (2, 1, 2))
    (False, True)
    """
    if not sizes or sum(sizes) > sum(stretches):
        return not sizes
    return any(
        _packs(tuple(sorted((*stretches[:n], room - sizes[0], *stretches[n + 1 :]))), sizes[1:])
        for n, room in enumerate(stretches)
        if room >= sizes[0]
    )
