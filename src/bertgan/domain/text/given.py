"""Writing drawn tokens out with the user's own spelling of some words.

A tokeniser may lose a word's capitals, its accents and its spacing, as in ``c + +``.
"""

import re
from collections.abc import Mapping, Sequence

from bertgan.ports import Writer

#: By their sites in a row, words as the user gave them.
Given = Mapping[range, str]


def as_given(
    tokenizer: Writer, ids: Sequence[int], sites: range, given: Given, spaced: bool = False
) -> str:
    """The text of some sites of a row: ``spaced``, or as a person writes it."""
    write = tokenizer.decode if spaced else tokenizer.write
    kept, places, done = list[int](), list[tuple[int, int, str]](), sites.start
    for word in sorted((each for each in given if each[0] in sites), key=min):
        kept += ids[done : word.start]
        first = len(_solid(write(kept)))
        kept += _stand_in(tokenizer, ids[word.start : word.stop])
        places.append((first, len(_solid(write(kept))) - 1, given[word]))
        done = word.stop
    text = write([*kept, *ids[done : sites.stop]])
    solid = _solid(text)
    for first, last, spelling in reversed(places):
        text = text[: solid[first]] + spelling + text[solid[last] + 1 :]
    return text


def _stand_in(tokenizer: Writer, ids: Sequence[int]) -> Sequence[int]:
    """Where spaces are guessed from the marks, those of ``.NET`` must not pull its neighbours."""
    spelling = tokenizer.spelling
    plain = [token for token in ids if spelling.lettered[token] and spelling.after_space[token]]
    return plain[:1] if plain and spelling.always_spaced else ids


def _solid(text: str) -> list[int]:
    """The places of the characters that are not spaces. Writing changes only the spaces."""
    return [found.start() for found in re.finditer(r"\S", text)]
