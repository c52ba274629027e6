"""Choosing the positions of the words and phrases that a sample must include."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import gumbel_scores
from bertgan.domain.sampling.infill import PIECE
from bertgan.domain.sampling.state import Row
from bertgan.domain.steering.excluding import Excluded
from bertgan.domain.text.given import Given
from bertgan.errors import BertganError
from bertgan.ports.text import Bools

# After this many arrangements that spell an excluded phrase, the words are taken not to fit.
_MOST_DEAD_ENDS = 1000


@dataclass(frozen=True)
class PhrasePlacer:
    """Places each required phrase in turn, and fixes its tokens.

    A phrase's position is sampled in proportion to the probability of its first token there.

    No phrase goes where it would form an excluded phrase with its fixed neighbours, or would leave
    no room for the later phrases.
    """

    #: Each required phrase's token ids.
    words: Sequence[Sequence[int]]
    #: Each required phrase as the user spelt it.
    spellings: Sequence[str]
    excluded: Excluded

    @cached_property
    def continues_word(self) -> Bools:
        """``[tokens]``: which tokens would continue the word before them."""
        tokenizer = self.excluded.tokenizer
        return (
            tokenizer.spelling.lettered
            & ~tokenizer.spelling.after_space
            & tokenizer.vocabulary.ordinary
        )

    def fits(self, row: Row, first: int = 0) -> bool:
        """Return whether all the phrases from index ``first`` on can be placed in the row."""
        return any(islice(self._outcomes(row, first), _MOST_DEAD_ENDS))

    def refusal(self, where: str, cure: str) -> BertganError:
        clash = " without spelling an excluded phrase" * bool(self.excluded.phrases)
        return BertganError(
            f"The words to include take {sum(map(len, self.words))} tokens, and do not fit in "
            f"{where}{clash}. {cure}, or include fewer."
        )

    def __call__(
        self, rows: Sequence[Row], read: Reader, stream: Stream
    ) -> list[tuple[Row, Given]]:
        """Return each row with the phrases fixed in it, and the positions of those phrases."""
        rows = list(rows)
        given = [dict[range, str]() for _ in rows]
        for number, word in enumerate(self.words):
            starts = [list(self._starts(row, number)) for row in rows]
            pairs = zip(rows, starts, strict=True)
            found = read([Question(r.ids, s, [word[0]] * len(s)) for r, s in pairs], 0)
            for n, (row, sites, (_, fit)) in enumerate(zip(rows, starts, found, strict=True)):
                key = stream.split("places").keys(*row.numbers, number)
                [scores] = gumbel_scores(fit[:, 0], np.array(sites, np.int32), key, 1)
                order = [sites[place] for place in np.argsort(-scores, kind="stable")]
                rows[n], start = self._place_at_first_valid(row, number, order)
                given[n][range(start, start + len(word))] = self.spellings[number]
        return list(zip(rows, given, strict=True))

    def _place_at_first_valid(
        self, row: Row, number: int, starts: Sequence[int]
    ) -> tuple[Row, int]:
        """Place phrase ``number`` at the first valid one of ``starts``. Return (row, start)."""
        for start in starts:
            placed = self._place(row, number, start)
            if placed and (not self.excluded.phrases or self.fits(placed, number + 1)):
                return placed, start
        raise self.refusal("a text", "Make it longer")

    def _outcomes(self, row: Row, number: int) -> Iterator[bool]:
        """Search the placements from phrase ``number`` on, and yield whether each one succeeds."""
        if number == len(self.words):
            yield True
            return
        for start in self._starts(row, number):
            placed = self._place(row, number, start)
            yield from self._outcomes(placed, number + 1) if placed else [False]

    def _starts(self, row: Row, number: int) -> Iterator[int]:
        """Yield the start positions for phrase ``number`` that leave room for the later phrases."""
        usable = self._usable_sites(row)
        size, *later = map(len, self.words[number:])
        for start in sorted(usable):
            rest = usable - set(range(start, start + size))
            if len(usable) - len(rest) == size and _can_pack(_stretch_lengths(rest), tuple(later)):
                yield start

    def _place(self, row: Row, number: int, start: int) -> Row | None:
        """Put the phrase at ``start``, or return ``None`` if that forms an excluded phrase."""
        stop = start + len(word := self.words[number])
        ids = [*row.ids[:start], *word, *row.ids[stop:]]
        if any(sites.start < stop and start < sites.stop for sites in self.excluded.sites(ids)):
            return None
        free = {site: kind for site, kind in row.free.items() if not start <= site < stop}
        return replace(row, ids=ids, free=free)

    def _usable_sites(self, row: Row) -> set[int]:
        """Return the free positions, except those that are part of a word of the fixed text."""
        last = Layout.of(row.ids).text[-1]
        return {
            site
            for site, kind in row.free.items()
            if kind != PIECE and (site == last or not self.continues_word[row.ids[site + 1]])
        }


def _stretch_lengths(sites: set[int]) -> tuple[int, ...]:
    """Return the lengths of the runs of consecutive positions, in rising order.

    >>> _stretch_lengths({1, 2, 3, 7})
    (1, 3)
    """
    ordered = np.array(sorted(sites))
    return tuple(sorted(map(len, np.split(ordered, 1 + np.flatnonzero(np.diff(ordered) > 1)))))


@lru_cache(maxsize=10_000)
def _can_pack(stretches: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    """Return whether phrases of these sizes fit in these stretches, without splitting a phrase.

    >>> _can_pack((2, 2), (3,)), _can_pack((2, 3), (2, 1, 2))
    (False, True)
    """
    if not sizes or sum(sizes) > sum(stretches):
        return not sizes
    return any(
        _can_pack(tuple(sorted((*stretches[:n], room - sizes[0], *stretches[n + 1 :]))), sizes[1:])
        for n, room in enumerate(stretches)
        if room >= sizes[0]
    )
