"""Deciding whether two texts are the same, and finding words or phrases in a text."""

import re
import unicodedata
from collections.abc import Iterable

from bertgan.domain.text.words import Span, straighten_quotes, unit_pattern

# This matches straight quotes, guillemets, low and reversed quotes, corner brackets, and the
# backticks of tokenised corpora.
_QUOTES = re.compile("[\"'`\u00ab\u00bb\u201a\u201f\u2039\u203a\u300c-\u300f\u301d-\u301f]+")
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f]")
_SENTENCE_ENDS = ".?!\u3002\u0964\u061f"


def folded(text: str, cased: bool = False) -> str:
    r"""Return the text in NFC with straight quotes and, unless ``cased``, in lower case.

    >>> folded("Zoe\u0308\u2019s") == folded("ZO\u00cb's") == "zo\u00eb's"
    True
    """
    return unicodedata.normalize("NFC", straighten_quotes(text if cased else text.lower()))


def normalised(text: str) -> str:
    r"""Return the text in NFKC and case-folded, with one kind of quote and one kind of dash.

    Invisible characters, such as soft hyphens, are removed.

    >>> normalised("\u201cCan\u2019t\u201d \u2014 \ufb01ne\u2026")
    "'can't' - fine..."
    """
    # NFKC would split an acute accent that stands for an apostrophe, so it is replaced first.
    text = unicodedata.normalize("NFKC", straighten_quotes(text)).casefold()
    text = "".join(map(_plain, _VARIATION_SELECTORS.sub("", straighten_quotes(text))))
    return unicodedata.normalize("NFKC", re.sub("-+", "-", _QUOTES.sub("'", text)))


def duplicate_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in how they were typed.

    It is the normalised text, without spaces or the marks that end its last sentence.

    >>> duplicate_key("It's  here .") == duplicate_key("it's here") != duplicate_key("its here")
    True
    """
    solid = "".join(normalised(text).split())
    return solid.rstrip(_SENTENCE_ENDS) or solid


class Phrases:
    """A set of words and phrases that match only as whole words. Spaces around marks are ignored.

    A search takes the same time however many phrases there are.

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
        """Return whether the whole text is one of the phrases."""
        return _key(text) in self._keys

    @property
    def last_words(self) -> set[str]:
        return {key[-1] for key in self._keys}

    def spans(self, text: str) -> list[Span]:
        """Return the span of every match, in order. A space in a phrase also matches a hyphen."""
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
        """Return whether every word of the text is part of a match."""
        spans, words = self.spans(text), (u for u in _units(text) if u[0][0].isalnum())
        return all(any(start <= word.start() < stop for start, stop in spans) for word in words)


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    return "" if category == "Cf" else character


def _units(text: str) -> list[re.Match[str]]:
    return list(unit_pattern().finditer(straighten_quotes(text)))


def _key(text: str) -> tuple[str, ...]:
    return tuple(unit_pattern().findall(folded(text)))
