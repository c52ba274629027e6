"""Token ids that keep everything in a text: ``decode(encode(text))`` is the text, in NFC.

A pretrained tokeniser may lose capitals, accents, spacing and rare characters. This encoding uses
its tokens wherever they spell a word exactly, and 256 added tokens for the rest. Each added token
stands for one byte. Four bytes that UTF-8 never uses serve as markers.

A word has the same ids wherever it stands, so a model can copy it from a prompt to an answer.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

from bertgan.domain.text.words import HAN, UNSPACED, combining_marks
from bertgan.ports.text import Writer

#: How many tokens the encoding adds to a vocabulary.
BYTES = 256
#: The markers: a word or a punctuation mark begins, it has no space before it, the next letter is
#: a capital, and the whole of the next word is in capitals.
WORD, JOINED, CAPITAL, UPPER = range(0xF8, 0xFC)

# The error handler "surrogateescape" reads a byte outside UTF-8 as one of these characters.
_WORD, _JOINED, _CAPITAL, _UPPER = (chr(0xDC00 + byte) for byte in (WORD, JOINED, CAPITAL, UPPER))
# Unless a marker says otherwise, a space comes before every word and mark, except where these
# patterns match. These defaults only keep rows short: any other spacing is spelt out.
_NO_SPACE_BEFORE = re.compile(r"[-.,;:!?%)\]}\[/@_'\u2019\u201d\u2026]")
_NO_SPACE_AFTER = re.compile(r"[-(\[{/@_$#'\u00a3\u20ac\u2018\u2019\u201c\s]|$")
_NO_SPACE_BETWEEN = re.compile(f"[{UNSPACED}]{{2}}")


class ReversibleTokenizer:
    """Wraps a model's tokeniser. The token of byte ``b`` has the id ``first_byte + b``."""

    def __init__(self, tokenizer: Writer, first_byte: int) -> None:
        self._tokenizer, self.first_byte = tokenizer, first_byte
        upper, lower, accented = tokenizer.encode(["E", "e", "\u00e9"])
        self._uncased = upper == lower
        # A vocabulary without accents can still spell the letter under each one.
        self._form = "NFD" if accented == lower else "NFC"

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, with no start or end token."""
        texts = [unicodedata.normalize(self._form, text) for text in texts]  # type: ignore[arg-type]
        split = [_units().findall(text) for text in texts]
        spelt = self._spell_words(list({word for units in split for _, word in units if word}))
        rows = []
        for units in split:
            ids, previous = list[int](), ""
            for gap, word in units:
                spaced = bool(word) and _spaced(previous, word[0])
                if gap != " " * spaced:
                    ids += self._bytes(gap or _JOINED)
                ids += spelt.get(word, ())
                previous = word[-1:]
            rows.append(ids)
        return rows

    def decode(self, ids: Sequence[int], prompt: str = "") -> str:
        """Return the text. Bytes that do not form a character become U+FFFD."""
        text = b"".join(self._pieces[token] for token in ids).decode(errors="surrogateescape")
        text = re.sub(
            f"{_UPPER}{_WORD}?[^{_WORD}{_UPPER}]*", lambda word: word[0][1:].upper(), text
        )
        text = re.sub(f"{_CAPITAL}({_WORD}?.)", lambda letter: letter[1].upper(), text)
        words = re.sub(f"[{_CAPITAL}{_UPPER}]", "", text).split(_WORD)
        spaces = (" " * _spaced(one[-1:], two[:1]) for one, two in pairwise(words))
        text = words[0] + "".join(map(str.__add__, spaces, words[1:]))
        text = re.sub("[\udc80-\udcff]+", "\ufffd", text.replace(_JOINED, ""))
        return unicodedata.normalize("NFC", text)

    def _spell_words(self, words: Sequence[str]) -> dict[str, list[int]]:
        parts = {word: list(self._by_case(word)) for word in words}
        distinct = list({text for each in parts.values() for _, text in each})
        usual = self._tokenizer.encode([text.replace(_WORD, " ") for text in distinct])
        spelt = {text: self._spell(text, ids) for text, ids in zip(distinct, usual, strict=True)}
        return {
            word: [token for marker, text in each for token in self._bytes(marker) + spelt[text]]
            for word, each in parts.items()
        }

    def _by_case(self, word: str) -> Iterator[tuple[str, str]]:
        """Split a word into lower-case parts, each with the marker that restores its capitals."""
        lower = "".join(map(_lower, word)) if self._uncased else word
        capitals = [at for at, letter in enumerate(word) if letter != lower[at]]
        if capitals not in ([], [0]) and lower.upper() == word:
            yield _UPPER, _WORD + lower
            return
        for first, stop in pairwise(sorted({0, *capitals, len(word)})):
            yield _CAPITAL * (first in capitals), _WORD * (first == 0) + lower[first:stop]

    def _spell(self, text: str, usual: list[int]) -> list[int]:
        """Return the tokeniser's ``usual`` ids if they are exact, or else match longest first."""
        rest = text.encode(errors="surrogateescape")
        if b"".join(self._pieces[token] for token in usual) == rest:
            return usual
        ids, at = [], 0
        while at < len(rest):
            pieces = (rest[at : at + size] for size in range(self._longest, 0, -1))
            piece = next(piece for piece in pieces if piece in self._ids)
            ids.append(self._ids[piece])
            at += len(piece)
        return ids

    def _bytes(self, text: str) -> list[int]:
        return [self.first_byte + byte for byte in text.encode(errors="surrogateescape")]

    @cached_property
    def _pieces(self) -> list[bytes]:
        """The bytes that each token adds to a text. A special token adds none."""
        tokenizer = self._tokenizer
        usable = zip(tokenizer.surfaces[: self.first_byte], tokenizer.vocabulary.ordinary.tolist())  # noqa: B905
        texts = (text.replace(" ", _WORD) * ordinary for text, ordinary in usable)
        added = (bytes([byte]) for byte in range(BYTES))
        return [*(text.encode(errors="surrogateescape") for text in texts), *added]

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        """Each token's id, by its bytes. A pretrained token wins over an added one."""
        return {piece: token for token, piece in reversed(list(enumerate(self._pieces))) if piece}

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._pieces))


@cache
def _units() -> re.Pattern[str]:
    """Return a pattern for white space and then a word, another character, or the text's end."""
    letter = rf"[^\W_{HAN}]"
    return re.compile(rf"(\s*)({letter}(?:{letter}|[{combining_marks()}])*|\S|$)")


def _spaced(previous: str, following: str) -> bool:
    """Return whether a space comes between two characters by default."""
    joined = previous == _JOINED or _NO_SPACE_AFTER.match(previous)
    return not (
        joined or _NO_SPACE_BEFORE.match(following) or _NO_SPACE_BETWEEN.match(previous + following)
    )


def _lower(letter: str) -> str:
    """Return the letter in lower case, unless its capital could not be restored from that."""
    lower = letter.lower()
    return lower if len(lower) == 1 and lower.upper() == letter else letter
