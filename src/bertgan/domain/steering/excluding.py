"""Finding excluded words and phrases in rows of token ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from bertgan.domain.layout import TEXT, Layout
from bertgan.domain.text.matching import Phrases, folded
from bertgan.ports.text import Bools, Ints, Writer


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

    @cached_property
    def _endings(self) -> Bools:
        """``[tokens]``: which tokens could be the last token of an excluded phrase."""
        ends = {word[first:] for word in self.phrases.last_words for first in range(len(word))}
        found = np.array([folded(text.strip()) in ends for text in self.surfaces])
        # A token that is not ordinary may be part of a character, so it could end a phrase too.
        endings: Bools = found | ~self.tokenizer.vocabulary.ordinary
        return endings

    def completing(self, decode: Callable[[list[int]], str], texts: Ints, tokens: Ints) -> Bools:
        """Return which ``tokens`` would complete an excluded phrase if appended to ``texts``.

        ``texts`` is ``[..., length]``. ``tokens`` and the result are ``[..., candidates]``.
        """
        found = self._endings[tokens]
        for at in map(tuple, np.argwhere(found)):
            found[at] = bool(self.phrases.spans(decode([*texts[at[:-1]], tokens[at]])))
        return found
