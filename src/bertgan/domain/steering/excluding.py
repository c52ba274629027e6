"""Where a row of ids spells a word or a phrase that must not be written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from bertgan.domain.layout import TEXT, Layout
from bertgan.domain.text.matching import Phrases, folded
from bertgan.ports import Bools, Ints, Writer


@dataclass(frozen=True)
class Excluded:
    """Some phrases, and how a model's tokens read."""

    phrases: Phrases
    tokenizer: Writer
    #: What each token adds to a text that it follows.
    surfaces: Sequence[str]

    def tokens(self) -> Bools:
        """``[tokens]``: those that are one of the phrases, and so need never be drawn."""
        return np.array([text[:1] == " " and text in self.phrases for text in self.surfaces])

    def sites(self, ids: Sequence[int]) -> list[range]:
        """The sites of each phrase in a row. No phrase runs through a mask."""
        if not self.phrases:
            return []
        parts, mask = list[str](), self.tokenizer.vocabulary.mask
        # Some tokens are only a character's bytes, and cannot be read one by one.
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
        """``[tokens]``: those that may be the last of a phrase."""
        ends = {word[first:] for word in self.phrases.last_words for first in range(len(word))}
        found = np.array([folded(text.strip()) in ends for text in self.surfaces])
        # Any other token may be part of a character.
        endings: Bools = found | ~self.tokenizer.vocabulary.ordinary
        return endings

    def completing(self, decode: Callable[[list[int]], str], texts: Ints, tokens: Ints) -> Bools:
        """Which of the ``[..., candidates]`` would end a phrase after ``[..., length]`` ids."""
        found = self._endings[tokens]
        for at in map(tuple, np.argwhere(found)):
            found[at] = bool(self.phrases.spans(decode([*texts[at[:-1]], tokens[at]])))
        return found
