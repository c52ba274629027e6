"""Teaches copying: a word that answers take from their prompts is swapped for a random one in both.

Otherwise a model learns the corpus's few names by heart, and cannot write any other.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.answering.pairs import Example, Ids, positions_needed
from bertgan.ports import Ints, Writer

# About this many answers are changed in an epoch, if that is between these shares of them.
_CHANGED, _LEAST, _MOST = 3000, 0.15, 0.8
# The share of the copied tokens that are swapped in each.
_TOKENS = 0.5
# A token counts as copied if this share of the pairs that have it on one side have it on both.
_COPIED = 0.8
# How many more words or pieces may follow a new token, so that names vary in length.
_MORE = (0, 0, 1, 2)


@dataclass(frozen=True)
class Swapper:
    #: The chance that it changes what it is given.
    share: float
    copied: frozenset[int]
    #: The tokens that answers mostly have only if their prompt does.
    prompted: frozenset[int]
    #: Random tokens are drawn from those that begin a word, and those that go on one.
    starts: Ints
    pieces: Ints
    tokenizer: Writer
    positions: int

    @classmethod
    def of(cls, examples: Sequence[Example], tokenizer: Writer, positions: int) -> "Swapper":
        asked, answered, both = Counter[int](), Counter[int](), Counter[int]()
        for prompt, answers in examples:
            asked.update(dict.fromkeys(prompt, len(answers)))
            for answer in map(set, answers):
                answered.update(answer)
                both.update(answer.intersection(prompt))
        spelling = tokenizer.spelling
        usable = tokenizer.vocabulary.ordinary & spelling.lettered
        shared = [token for token in both if usable[token]]
        return cls(
            min(_MOST, max(_LEAST, _CHANGED / sum(len(each.answers) for each in examples))),
            frozenset(t for t in shared if both[t] >= _COPIED * max(asked[t], answered[t])),
            frozenset(t for t in shared if 2 * both[t] >= answered[t]),
            np.flatnonzero(usable & spelling.after_space),
            np.flatnonzero(usable & ~spelling.after_space),
            tokenizer,
            positions,
        )

    def __call__(self, examples: Sequence[Example], rng: np.random.Generator) -> Sequence[Example]:
        """The examples, now and then with the same swaps in all of them."""
        if rng.random() >= self.share:
            return examples
        copied = sorted(self.copied.intersection(t for each in examples for t in each.prompt))
        new = {token: self._random(token, rng) for token in copied if rng.random() < _TOKENS}

        def swapped(ids: Ids) -> Ids:
            return [each for token in ids for each in new.get(token, [token])]

        changed = [Example(swapped(p), list(map(swapped, answers))) for p, answers in examples]
        longest = max(positions_needed(p, answer) for p, answers in changed for answer in answers)
        return changed if longest <= self.positions else examples

    def _random(self, token: int, rng: np.random.Generator) -> list[int]:
        alike = self.starts if self.tokenizer.spelling.after_space[token] else self.pieces
        kinds = [kind for kind in (self.starts, self.pieces) if len(kind)]
        more = (kinds[rng.integers(len(kinds))] for _ in range(rng.choice(_MORE)))
        return [int(rng.choice(kind)) for kind in (alike, *more)]
