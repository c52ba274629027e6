"""Teaching a model to copy: a word that an answer takes from its prompt is replaced in both.

Otherwise a model learns the corpus's few names by heart, and cannot write any other.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example
from bertgan.domain.template import Ids, Template
from bertgan.domain.text.reversible import BYTES
from bertgan.ports.text import AnswerTokenizer, Bools, Ints, Writer

# About this many answers are changed in an epoch, if that is between these shares of them.
_CHANGED, _LEAST, _MOST = 3000, 0.3, 0.8
# The share of the copied tokens that are swapped in a changed answer.
_TOKENS = 0.5
# A token counts as copied if this share of the pairs that have it on one side have it on both.
_COPIED = 0.8
# How many random names are made, and how many parts one has.
_NAMES, _PARTS = 20_000, (1, 1, 1, 2, 2, 3, 4)
_SEPARATORS = ("", "", " ", " ", " ", "-", "-", ",", ".", "'", "/", "_")
# Code points: Latin letters with accents, Greek and Cyrillic, Indian scripts and Thai, Ethiopic,
# kana, Chinese characters, and emoji.
_SCRIPTS = (0xC0, 0x17F), (0x391, 0x44F), (0x905, 0xE2E), (0x1200, 0x135A), (0x3041, 0x30FA)
_SIGNS = (0x4E00, 0x9FFF), (0x1F300, 0x1F64F)


@dataclass(frozen=True)
class Swapper:
    #: The chance that an example is changed.
    share: float
    #: The tokens that it may swap.
    copied: frozenset[int]
    #: Random names, which replace a token that begins a word.
    names: Sequence[Ids]
    #: The tokens that go on a word, which replace others of their kind.
    pieces: Ints
    after_space: Bools
    template: Template

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        model: Writer,
        tokenizer: AnswerTokenizer,
        template: Template,
    ) -> "Swapper":
        asked, answered, both = Counter[int](), Counter[int](), Counter[int]()
        for prompt, answers in examples:
            asked.update(dict.fromkeys(prompt, len(answers)))
            for answer in map(set, answers):
                answered.update(answer)
                both.update(answer.intersection(prompt))
        usable = np.pad(model.vocabulary.ordinary & model.spelling.lettered, (0, BYTES))
        after_space = np.pad(model.spelling.after_space, (0, BYTES))
        shared, total = [t for t in both if usable[t]], sum(len(each.answers) for each in examples)
        words = [model.surfaces[token].strip() for token in np.flatnonzero(usable).tolist()]
        rng = Stream(0, "names").rng()
        return cls(
            min(_MOST, max(_LEAST, _CHANGED / total)),
            frozenset(t for t in shared if both[t] >= _COPIED * max(asked[t], answered[t])),
            tokenizer.encode([_name(words, rng) for _ in range(min(_NAMES, 20 * total))]),
            np.flatnonzero(usable & ~after_space),
            after_space,
            template,
        )

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        """Return the example, now and then with the same swaps in its prompt and its answers."""
        if rng.random() >= self.share:
            return example
        copied = sorted(self.copied.intersection(example.prompt))
        new = {token: self._random(token, rng) for token in copied if rng.random() < _TOKENS}

        def swapped(ids: Ids) -> Ids:
            return [each for token in ids for each in new.get(token, [token])]

        prompt, answers = swapped(example.prompt), list(map(swapped, example.answers))
        fit = all(self.template.fits(prompt, answer) for answer in answers)
        return Example(prompt, answers) if fit else example

    def _random(self, token: int, rng: np.random.Generator) -> Ids:
        if self.after_space[token]:
            return self.names[int(rng.integers(len(self.names)))]
        return [int(rng.choice(self.pieces))] * int(rng.choice((1, 1, 1, 2, 3)))


def _name(words: Sequence[str], rng: np.random.Generator) -> str:
    """Make up a name, an id or an amount. Its parts may repeat, as in Bora Bora or 1,000,000."""
    draws = iter(rng.random(64).tolist())

    def pick(options: Sequence[Any]) -> Any:
        return options[int(next(draws) * len(options))]

    def part() -> str:
        if (kind := next(draws)) < 0.7:
            return str(pick(words))
        if kind < 0.9:
            digits = [pick("0123456789"), pick("0123456789")]
            return "".join(pick(digits) for _ in range(pick(range(1, 7))))
        letters = range(*pick(_SCRIPTS + _SIGNS))
        return "".join(chr(pick(letters)) for _ in range(pick((1, 1, 2, 3, 4))))

    text = last = part()
    for _ in range(pick(_PARTS) - 1):
        last = last if next(draws) < 0.3 else part()
        text += pick(_SEPARATORS) + (last.capitalize() if next(draws) < 0.5 else last)
    return text
