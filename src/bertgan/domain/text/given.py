"""Decoding sampled tokens, with the user's own spelling restored for the required words.

A tokeniser may lose a word's capitals, its accents and its spacing, as in ``c + +``.
"""

import re
from collections.abc import Mapping, Sequence

from bertgan.ports.text import Writer

#: Maps a range of positions in a row to the user's spelling of the word there.
Given = Mapping[range, str]


def as_given(
    tokenizer: Writer, ids: Sequence[int], sites: range, given: Given, spaced: bool = False
) -> str:
    """Decode the tokens at ``sites``, with each word in ``given`` spelt as the user gave it.

    If ``spaced``, every punctuation mark has spaces around it.
    """
    write = tokenizer.decode if spaced else tokenizer.write
    kept: list[int] = []
    # Each entry has a word's first and last offset, not counting spaces, and its spelling.
    places: list[tuple[int, int, str]] = []
    done = sites.start
    for word in sorted((each for each in given if each[0] in sites), key=min):
        kept += ids[done : word.start]
        first = len(_non_space_offsets(write(kept)))
        kept += _stand_in(tokenizer, ids[word.start : word.stop])
        places.append((first, len(_non_space_offsets(write(kept))) - 1, given[word]))
        done = word.stop
    text = write([*kept, *ids[done : sites.stop]])
    offsets = _non_space_offsets(text)
    for first, last, spelling in reversed(places):
        text = text[: offsets[first]] + spelling + text[offsets[last] + 1 :]
    return text


def _stand_in(tokenizer: Writer, ids: Sequence[int]) -> Sequence[int]:
    """Return the tokens to decode as a placeholder for a given word.

    WordPiece decoding guesses spaces from punctuation, and would join ``.NET`` to the word before
    it. So the placeholder is one plain word, if the given word has one.
    """
    spelling = tokenizer.spelling
    plain = [token for token in ids if spelling.lettered[token] and spelling.after_space[token]]
    return plain[:1] if plain and spelling.always_spaced else ids


def _non_space_offsets(text: str) -> list[int]:
    """Return the offsets of the non-space characters, since decoding changes only the spaces."""
    return [found.start() for found in re.finditer(r"\S", text)]
