"""A discriminator that reads texts: is an answer real, and can its prompt be recovered from it?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.layout import FRAME, framed
from bertgan.domain.rows import Example, answer_numbers, left_to_right, to_judge
from bertgan.domain.template import Template
from bertgan.domain.text.batching import pad
from bertgan.ports import Discriminator, Generator
from bertgan.ports.text import Batch, Floats, Vocabulary

#: The ids of a prompt and an answer.
Pair = tuple[tuple[int, ...], tuple[int, ...]]

#: The weight of the classifier's logit in an answer's score, beside recovery's log-probability.
REALISM = 0.1
# This is the lowest log-probability of a prompt's token, which one that cannot be written gets.
_LEAST = -15.0


@dataclass
class Recovery:
    """A model of log p(prompt | answer), which is the auxiliary task of an AC-GAN (Odena et al.,
    2017). It is low for an answer that leaves out or changes what its prompt says."""

    generator: Generator
    template: Template
    #: How much it counts, from 0 to 1.
    weight: float


@dataclass(frozen=True)
class TextDiscriminator:
    """It has its own tokeniser, so it cannot tell a fake by how the generator split its words."""

    #: Gives a logit that is high for real text.
    classifier: Discriminator
    encode: Callable[[Sequence[str]], list[list[int]]]
    vocabulary: Vocabulary
    #: The models' maximum sequence length.
    positions: int
    batches: AdaptiveBatchSize
    recovery: Recovery | None = None

    def __call__(self, prompts: Sequence[str], answers: Sequence[str]) -> Floats:
        """Return ``REALISM × logit + weight × log p(prompt | answer)`` for each answer."""
        pairs = self.pairs(prompts, answers)
        return np.asarray(REALISM * self.realism(pairs) + self.weighted_recovery(pairs))

    def pairs(self, prompts: Sequence[str], answers: Sequence[str]) -> list[Pair]:
        """Encode the texts. If a pair is too long, the longer of the two loses its end."""
        texts = list({*prompts, *answers})
        ids, room = dict(zip(texts, self.encode(texts), strict=True)), self.positions - FRAME - 1
        return [
            (tuple(p[: max(room // 2, room - len(a))]), tuple(a[: max(room // 2, room - len(p))]))
            for p, a in zip(
                map(ids.__getitem__, prompts), map(ids.__getitem__, answers), strict=True
            )
        ]

    def batch(self, pairs: Sequence[Pair]) -> Batch:
        """Return the classifier's input."""
        if any(prompt for prompt, _ in pairs):
            return to_judge(pairs, self.vocabulary)
        return pad([framed(self.vocabulary, text) for _, text in pairs], self.vocabulary.pad)

    def realism(self, pairs: Sequence[Pair]) -> Floats:
        """Return the classifier's logits."""
        return self._each(pairs, lambda some: self.classifier.score(self.batch(some)))

    def recovered(self, pairs: Sequence[Pair]) -> Floats:
        """Return log p(prompt | answer)."""
        recovery = self.recovery
        assert recovery

        def ask(some: list[Pair]) -> Floats:
            rows = left_to_right([Example(a, [prompt]) for prompt, a in some], recovery.template)
            log_probs = recovery.generator.log_probs(rows).values[:, 0].clip(_LEAST)
            return np.bincount(answer_numbers(rows), log_probs).astype(float)

        return self._each(pairs, ask)

    def weighted_recovery(self, pairs: Sequence[Pair]) -> Floats:
        weight = self.recovery.weight if self.recovery else 0
        return weight * self.recovered(pairs) if weight else np.zeros(len(pairs))

    def _each(self, pairs: Sequence[Pair], ask: Callable[[list[Pair]], Floats]) -> Floats:
        """Ask about each different pair once."""
        distinct = list(dict.fromkeys(pairs))
        found = by_length(self.batches, lambda x: list(ask(x)), distinct, lambda x: size([x]))
        values = dict(zip(distinct, found, strict=True))
        return np.array([values[pair] for pair in pairs])


def size(pairs: Sequence[Pair]) -> int:
    """Return the number of tokens in the different pairs."""
    return sum(len(prompt) + len(answer) + FRAME + 1 for prompt, answer in set(pairs))
