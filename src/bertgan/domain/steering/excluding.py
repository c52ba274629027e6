"""Finding excluded words and phrases in rows of token ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from bertgan.domain.layout import TEXT, Layout
from bertgan.domain.text.matching import Phrases, folded
from bertgan.ports.text import Bools, Writer


@dataclass(frozen=True)
class Excluded:
    """The phrases that must not be generated, with the tokeniser that is needed to find them."""

    phrases: Phrases
    tokenizer: Writer
    #: Each token's text when it follows other text, such as ``" play"`` or ``"ing"``.
    surfaces: Sequence[str]

    def tokens(self) -> Bools:
        """Return ``[tokens]``: which single tokens are an excluded phrase, and can be banned."""
        return np.array([text[:1] == " " and text in self.phrases for text in self.surfaces])

    def sites(self, ids: Sequence[int]) -> list[range]:
        """Return the positions of each excluded phrase in a row. A phrase cannot span a mask."""
        if not self.phrases:
            return []
        parts: list[str] = []
        mask = self.tokenizer.vocabulary.mask
        # Some tokens are only part of a character's bytes, and cannot be decoded one by one.
        for partial, run in groupby(ids[TEXT], lambda token: "\ufffd" in self.surfaces[token]):
            tokens = list(run)
            if partial:
                parts += [self.tokenizer.verbatim(tokens), *[""] * (len(tokens) - 1)]
            else:
                parts += ["\0" if token == mask else self.surfaces[token] for token in tokens]
        sites = np.repeat(Layout.of(ids).text, list(map(len, parts)))
        return [range(sites[a], sites[b - 1] + 1) for a, b in self.phrases.spans("".join(parts))]


def barring(
    phrases: Phrases, decode: Callable[[list[int]], str], given: int = 0
) -> Callable[[list[int]], bool]:
    """Return a function that says whether the last of some ids completes one of the phrases.

    A phrase within the first ``given`` ids, which the user chose, does not count.
    """
    ends = {word[first:] for word in phrases.last_words for first in range(len(word) + 1)}

    @cache
    def may_end(token: int) -> bool:
        text = decode([token])
        return "\ufffd" in text or folded(text.strip()) in ends  # or it is part of a character

    def barred(ids: list[int]) -> bool:
        if not may_end(ids[-1]):
            return False
        first = len(decode(ids[:given]))
        return any(stop > first for _, stop in phrases.spans(decode(ids)))

    return barred
