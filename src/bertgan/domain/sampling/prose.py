"""Keeping a pretrained model to running prose.

Such a model has also read lists, citations and formulas, and a short row reminds it of those. So
it is kept to words and plain punctuation, starts from a draft, and ends on the end of a sentence.
A text that still does not read as prose is drawn again. The temperature stays as it is.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import FIRST, Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.opening import is_stray
from bertgan.domain.sampling.run import Advance, Drawer, Drawn
from bertgan.domain.sampling.state import Row
from bertgan.ports import Bools

#: The marks that end a sentence. The first stands in for them while the rest is drawn.
STOPS = (".", "?", "!")
#: This many of a vocabulary's first words hold sentences together, as "the" and "was" do.
FUNCTION_WORDS = 200
#: With fewer free tokens than this, a text is only a phrase.
SHORTEST = 6
_PLAIN = re.compile(r" ?(['\u2019]?[^\W_]+|[.,'?!%$-])")
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")
_TRIES = 4


def plain_tokens(surfaces: Sequence[str]) -> Bools:
    """Which tokens are Latin letters, digits or common marks.

    >>> plain_tokens([" café", "'s", ",", " (", " =", " ம", " ²"]).tolist()
    [True, True, True, False, False, False, False]
    """
    fit = (_PLAIN.fullmatch(text) and not is_stray(text) for text in surfaces)
    odd = (any(c.isnumeric() and not c.isascii() for c in text) for text in surfaces)
    return np.array([bool(good) and not bad for good, bad in zip(fit, odd, strict=True)])


def faults(text: str, tokens: int, function_words: frozenset[str]) -> int:
    """In how many ways a text of so many tokens is unlike prose.

    >>> usual = frozenset(["the", "was", "of", "at", "and"])
    >>> faults("the ship was seen at the mouth of the river.", 11, usual)
    0
    >>> faults("london, 1963, pp. 14-29.", 10, usual), faults("the one and the one.", 6, usual)
    (4, 1)
    """
    words = _WORD.findall(text.lower())
    marks, pairs, count = _WORD.sub("", text).replace(" ", ""), list(pairwise(words)), len(words)
    rare = [word for word in words if word not in function_words and len(word) > 1]
    broken = [
        not text[:1].isalpha(),
        # Marks in a row, or a quote or a dash on its own.
        len(re.findall(r"[.,?!] ?[.,?!]|(?<!\w)['-]|(?<!s)'(?!\w)|-(?!\w)", text)) > count // 40,
        len(marks) > 1 + count / 4,
        len(re.findall(r"[.?!]", text)) > 1 + count / 9,
        sum(any(map(str.isdigit, word)) for word in words) > 1 + count / 12,
        sum(len(word) == 1 and word in "bcdfghjklmnpqrstvwxz" for word in words) > count // 40,
        # Lists and titles have few function words, and made-up words take many tokens.
        len(rare) > 0.8 * count,
        tokens - len(re.findall(r"\w+|[^\w\s]", text)) > 1 + count / 12,
        # A chain that has locked repeats itself.
        len(pairs) - len(set(pairs)) + sum(a == b for a, b in pairs) > count // 20,
        len(rare) - len(set(rare)) > 1 + count // 12,
    ]
    return sum(broken)


@dataclass(frozen=True)
class Prose:
    """Ends each row with a stop, and keeps the first of a few tries that has no fault.

    If each has some, it keeps the one with the fewest.
    """

    draw: Drawer
    read: Reader
    write: Callable[[Sequence[int]], str]
    function_words: frozenset[str]
    #: The ids of those of ``STOPS`` that may be drawn.
    stops: Sequence[int]
    mask: int

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        closed = [self._closed(row) for row in rows]
        best = self.draw(closed, stream, advance and (lambda share: advance(0.7 * share)))
        counts = list(map(self._faults, rows, best))
        for attempt in range(1, _TRIES):
            if not (faulty := [number for number, count in enumerate(counts) if count]):
                break
            again = self.draw([closed[n] for n in faulty], stream.split(f"again/{attempt}"))
            for number, drawn in zip(faulty, again, strict=True):
                if (count := self._faults(rows[number], drawn)) < counts[number]:
                    best[number], counts[number] = drawn, count
        ended = [number for number, row in enumerate(rows) if closed[number] is not row]
        for number, drawn in zip(ended, self._ended([best[n] for n in ended]), strict=True):
            best[number] = drawn
        if advance:
            advance(1.0)
        return best

    def _closed(self, row: Row) -> Row:
        if not self.stops or len(row.free) < SHORTEST or (last := _last(row.ids)) not in row.free:
            return row
        free = {site: kind for site, kind in row.free.items() if site != last}
        return replace(row, ids=_ending(row.ids, self.stops[0]), free=free)

    def _faults(self, row: Row, drawn: Drawn) -> int:
        """Of the text from its first free site on. A prefix is the user's own."""
        if len(row.free) < SHORTEST:  # a phrase need only be mostly words
            tokens = [self.write([drawn.ids[site]]) for site in row.free]
            return max(0, sum(not any(map(str.isalpha, t)) for t in tokens) - len(tokens) // 2)
        ids = drawn.ids[min(row.free) : Layout.of(row.ids).end]
        text = self.write(ids)
        return faults(
            text if min(row.free) == FIRST else text.lstrip(",.' "), len(ids), self.function_words
        )

    def _ended(self, rows: Sequence[Drawn]) -> list[Drawn]:
        """Each with the stop that the model finds likeliest."""
        questions = [
            Question(_ending(ids, self.mask), [_last(ids)] * len(self.stops), self.stops)
            for ids in (row.ids for row in rows)
        ]
        stops = (self.stops[int(log_probs.argmax())] for _, log_probs in self.read(questions, 0))
        pairs = zip(rows, stops, strict=True)
        return [replace(row, ids=_ending(row.ids, stop)) for row, stop in pairs]


def _last(ids: Sequence[int]) -> int:
    return Layout.of(ids).text[-1]


def _ending(ids: Sequence[int], token: int) -> list[int]:
    """The row, with this as its text's last token."""
    return [*ids[: _last(ids)], token, *ids[_last(ids) + 1 :]]
