"""When two pieces of text are the same, and where a text has given words or phrases."""

import re
import unicodedata
from collections.abc import Iterable

from bertgan.domain.text.words import Span, straight, unit_pattern


def folded(text: str, cased: bool = False) -> str:
    r"""Two texts are the same if this is: whatever their apostrophes, case and Unicode form.

    >>> folded("Zoe\u0308\u2019s") == folded("ZO\u00cb's") == "zo\u00eb's"
    True
    """
    return unicodedata.normalize("NFC", straight(text if cased else text.lower()))


class Phrases:
    """Words and phrases, which are found only whole. Spaces around marks do not count.

    The time that a search takes does not grow with their number.

    >>> phrases = Phrases(["don't", "a way"])
    >>> [phrases.spans(text) for text in ("I DON ' T.", "don'ts", "away", "a-way")]
    [[(2, 9)], [], [], [(0, 5)]]
    """

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self._keys = {key for phrase in phrases if (key := _key(phrase))}
        self._sizes = set(map(len, self._keys))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def __contains__(self, text: str) -> bool:
        """Whether the whole text is one of them."""
        return _key(text) in self._keys

    @property
    def last_words(self) -> set[str]:
        return {key[-1] for key in self._keys}

    def spans(self, text: str) -> list[Span]:
        """Every place where one stands, in order. A hyphen in the text may stand for a space."""
        found, every = set[Span](), _units(text) if self else []
        for units in every, [unit for unit in every if unit[0] != "-"]:
            key = tuple(folded(unit[0]) for unit in units)
            found |= {
                (units[first].start(), units[first + size - 1].end())
                for size in self._sizes
                for first in range(len(key) - size + 1)
                if key[first : first + size] in self._keys
            }
        return sorted(found)

    def cover(self, text: str) -> bool:
        """Whether every word of the text is part of one of them."""
        spans, words = self.spans(text), (u for u in _units(text) if u[0][0].isalnum())
        return all(any(start <= word.start() < stop for start, stop in spans) for word in words)


def _units(text: str) -> list[re.Match[str]]:
    return list(unit_pattern().finditer(straight(text)))


def _key(text: str) -> tuple[str, ...]:
    return tuple(unit_pattern().findall(folded(text)))
