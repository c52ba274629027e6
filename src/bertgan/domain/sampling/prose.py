"""Constraining a pretrained model to write running prose.

Such a model was also trained on lists, citations and formulas, and tends to produce those in a
short text. So sampling allows only words and plain punctuation, starts from a draft, and ends with
a mark that ends a sentence. A text that still does not look like prose is sampled again. The
temperature is unchanged.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import FIRST, Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.opening import is_junk
from bertgan.domain.sampling.run import ProgressCallback, RowSampler, SampledRow
from bertgan.domain.sampling.state import Row
from bertgan.ports.text import Bools

#: The marks that end a sentence. The first is a placeholder while the rest of the text is sampled.
END_MARKS = (".", "?", "!")
#: This many of a vocabulary's most common words count as function words, like "the" and "was".
FUNCTION_WORDS = 200
#: A text with fewer free tokens than this is treated as a phrase, and not a sentence.
MIN_SENTENCE_TOKENS = 6
_PLAIN = re.compile(r" ?(['\u2019]?[^\W_]+|[.,'?!%$-])")
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")
_TRIES = 4


def plain_tokens(surfaces: Sequence[str]) -> Bools:
    """Return which tokens are Latin letters, digits or common marks.

    >>> plain_tokens([" café", "'s", ",", " (", " =", " ம", " ²"]).tolist()
    [True, True, True, False, False, False, False]
    """
    fit = (_PLAIN.fullmatch(text) and not is_junk(text) for text in surfaces)
    odd = (any(c.isnumeric() and not c.isascii() for c in text) for text in surfaces)
    return np.array([bool(good) and not bad for good, bad in zip(fit, odd, strict=True)])


def count_faults(text: str, tokens: int, function_words: frozenset[str]) -> int:
    """Count the heuristics for prose that a text fails. ``tokens`` is its length in tokens.

    >>> usual = frozenset(["the", "was", "of", "at", "and"])
    >>> count_faults("the ship was seen at the mouth of the river.", 11, usual)
    0
    >>> count_faults("london, 1963, pp. 14-29.", 10, usual)
    4
    >>> count_faults("the one and the one.", 6, usual)
    1
    """
    words = _WORD.findall(text.lower())
    marks = _WORD.sub("", text).replace(" ", "")
    pairs = list(pairwise(words))
    count = len(words)
    rare = [word for word in words if word not in function_words and len(word) > 1]
    violations = [
        not text[:1].isalpha(),
        # Prose rarely has consecutive marks, or a quote or a dash on its own.
        len(re.findall(r"[.,?!] ?[.,?!]|(?<!\w)['-]|(?<!s)'(?!\w)|-(?!\w)", text)) > count // 40,
        len(marks) > 1 + count / 4,
        len(re.findall(r"[.?!]", text)) > 1 + count / 9,
        sum(any(map(str.isdigit, word)) for word in words) > 1 + count / 12,
        sum(len(word) == 1 and word in "bcdfghjklmnpqrstvwxz" for word in words) > count // 40,
        # Lists and titles have few function words, and made-up words take many tokens.
        len(rare) > 0.8 * count,
        tokens - len(re.findall(r"\w+|[^\w\s]", text)) > 1 + count / 12,
        # A Markov chain that is stuck repeats itself.
        len(pairs) - len(set(pairs)) + sum(a == b for a, b in pairs) > count // 20,
        len(rare) - len(set(rare)) > 1 + count // 12,
    ]
    return sum(violations)


@dataclass(frozen=True)
class Prose:
    """Wraps a sampler, to end each row with an end mark and to retry rows that are unlike prose.

    The first attempt with no fault is kept or, if all have faults, the one with the fewest.
    """

    draw: RowSampler
    read: Reader
    write: Callable[[Sequence[int]], str]
    function_words: frozenset[str]
    #: The ids of those ``END_MARKS`` that may be sampled.
    stops: Sequence[int]
    mask: int

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: ProgressCallback | None = None
    ) -> list[SampledRow]:
        fixed = [self._fix_end_mark(row) for row in rows]
        best = self.draw(fixed, stream, advance and (lambda share: advance(0.7 * share)))
        counts = list(map(self._count_row_faults, rows, best))
        for attempt in range(1, _TRIES):
            if not (faulty := [number for number, count in enumerate(counts) if count]):
                break
            again = self.draw([fixed[n] for n in faulty], stream.split(f"again/{attempt}"))
            for number, drawn in zip(faulty, again, strict=True):
                if (count := self._count_row_faults(rows[number], drawn)) < counts[number]:
                    best[number], counts[number] = drawn, count
        ended = [number for number, row in enumerate(rows) if fixed[number] is not row]
        for number, drawn in zip(
            ended, self._choose_end_marks([best[n] for n in ended]), strict=True
        ):
            best[number] = drawn
        if advance:
            advance(1.0)
        return best

    def _fix_end_mark(self, row: Row) -> Row:
        if (
            not self.stops
            or len(row.free) < MIN_SENTENCE_TOKENS
            or (last := _last_site(row.ids)) not in row.free
        ):
            return row
        free = {site: kind for site, kind in row.free.items() if site != last}
        return replace(row, ids=_with_last_token(row.ids, self.stops[0]), free=free)

    def _count_row_faults(self, row: Row, drawn: SampledRow) -> int:
        """Count the faults from the first free position on, ignoring the user's prefix."""
        if len(row.free) < MIN_SENTENCE_TOKENS:  # a phrase need only be mostly words
            tokens = [self.write([drawn.ids[site]]) for site in row.free]
            return max(0, sum(not any(map(str.isalpha, t)) for t in tokens) - len(tokens) // 2)
        ids = drawn.ids[min(row.free) : Layout.of(row.ids).end]
        text = self.write(ids)
        return count_faults(
            text if min(row.free) == FIRST else text.lstrip(",.' "), len(ids), self.function_words
        )

    def _choose_end_marks(self, rows: Sequence[SampledRow]) -> list[SampledRow]:
        """Replace each row's last token by the end mark that the model finds likeliest."""
        questions = [
            Question(
                _with_last_token(ids, self.mask), [_last_site(ids)] * len(self.stops), self.stops
            )
            for ids in (row.ids for row in rows)
        ]
        stops = (self.stops[int(log_probs.argmax())] for _, log_probs in self.read(questions, 0))
        pairs = zip(rows, stops, strict=True)
        return [replace(row, ids=_with_last_token(row.ids, stop)) for row, stop in pairs]


def _last_site(ids: Sequence[int]) -> int:
    return Layout.of(ids).text[-1]


def _with_last_token(ids: Sequence[int], token: int) -> list[int]:
    """Return the row with the last token of its text replaced."""
    return [*ids[: _last_site(ids)], token, *ids[_last_site(ids) + 1 :]]
