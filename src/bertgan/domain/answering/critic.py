"""Training a discriminator to tell whether an answer is right for its prompt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, Ids, positions_needed, to_judge
from bertgan.domain.text.splits import like_lengths
from bertgan.domain.training.critic import Critic, Phase, separation
from bertgan.domain.training.loop import Step
from bertgan.domain.training.statistics import auc, cross_entropy, sigmoid
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.text import Batch, Floats, Vocabulary

#: A right pair and a wrong one.
Contrast = Sequence[Example]

# The share of the wrong pairs that have a gap, and how often the generator's own answer to a
# prompt, if there is one, takes the place of a real one.
_GAPPED, _OWN = 0.4, 0.25
# Contrast whose wrong pair has less than this chance of winning teach next to nothing.
_EASY = 0.003
# Up to this many tokens go on each side of the one that is left out.
_GAP = 3
# A prompt's neighbours are the most like it in a block of prompts, by their commonest tokens.
_NEIGHBOURS, _BLOCK, _TOKENS = 20, 5000, 2000


@dataclass(frozen=True)
class RightAndWrong:
    """It learns to score a right pair above a wrong one: the same answer under a like prompt, or
    with a part left out. The loss is −log σ of the difference (Bradley and Terry, 1952).

    The generator's own answers stand on both sides too. Were they only ever wrong, it would learn
    to prefer whatever is unlike them, and not what fits the prompt.
    """

    examples: Sequence[Example]
    held_out: Sequence[Example]
    #: The generator's answers, by the number of their example.
    own: Mapping[int, Sequence[Ids]]
    swapper: Swapper
    vocabulary: Vocabulary
    epochs: int
    batch_size: int
    stream: Stream

    def phases(self) -> list[Phase]:
        dealt = lru_cache(1)(lambda epoch: self._dealt(self._training, f"epoch/{epoch}"))
        each = -(-sum(len(example.answers) for example in self.examples) // self.batch_size)

        def learn(critic: Critic, step: Step) -> dict[str, float]:
            epoch, place = divmod(step.number - 1, each)
            return {"discriminator_loss": self._learn(critic, dealt(epoch)[place], step)}

        return [Phase("pairs", self.epochs * each, learn)]

    def validation(self, discriminator: Discriminator) -> dict[str, float]:
        if not self.held_out:
            return {}
        batches = self._dealt(range(len(self.examples), len(self._all)), "validation")
        real, wrong = np.concatenate([self._logits(discriminator, each) for each in batches], 1)
        # Only a difference of logits means anything.
        return separation(real - wrong, wrong - real) | {"auc": auc(real, wrong)}

    def _logits(self, discriminator: Discriminator, contrasts: Sequence[Contrast]) -> Floats:
        """Return the right pairs' logits and the wrong ones', as ``[2, contrasts]``."""
        return discriminator.score(self._batch(contrasts)).reshape(2, -1)

    def _learn(self, critic: Critic, contrasts: Sequence[Contrast], step: Step) -> float:
        """Only pairs with a noticeable loss are back-propagated."""
        real, wrong = self._logits(critic.discriminator, contrasts)
        gradients = sigmoid(wrong - real)
        hard = np.flatnonzero(gradients >= min(_EASY, gradients.max()))
        if len(hard):  # none is, once training has diverged
            labels = np.r_[-gradients[hard], gradients[hard]] * 2 * len(hard) / len(contrasts)
            critic.learn(
                [Term(self._batch([contrasts[n] for n in hard.tolist()]), _linear, labels)], step
            )
        return cross_entropy(real - wrong, 1)

    def _batch(self, contrasts: Sequence[Contrast]) -> Batch:
        """The right pairs, and then the wrong ones."""
        rows = [(p, answer) for side in zip(*contrasts, strict=True) for p, [answer] in side]
        return to_judge(rows, self.vocabulary)

    @property
    def _training(self) -> range:
        return range(len(self.examples))

    @cached_property
    def _all(self) -> list[Example]:
        return [*self.examples, *self.held_out]

    @cached_property
    def _neighbours(self) -> list[Sequence[int]]:
        """For every prompt, the training prompts that are most like it."""
        prompts = [example.prompt for example in self._all]
        return neighbours(prompts, len(self.examples), self.stream)

    def _dealt(self, numbers: range, purpose: str) -> list[list[Contrast]]:
        rng = (stream := self.stream.split(purpose)).rng()
        pairs = [(number, answer) for number in numbers for answer in self._all[number].answers]
        shuffled = (pairs[index] for index in rng.permutation(len(pairs)))
        contrasts = [self.swapper(self._contrast(n, answer, rng), rng) for n, answer in shuffled]
        return like_lengths(contrasts, self.batch_size, stream, lambda each: each[0].width)

    def _contrast(self, number: int, answer: Ids, rng: np.random.Generator) -> Contrast:
        prompt, own = self._all[number].prompt, self.own.get(number)
        if own and rng.random() < _OWN:
            answer = own[int(rng.integers(len(own)))]
        others = [
            other.prompt
            for other in map(self._all.__getitem__, self._neighbours[number])
            if other.prompt != prompt
            and answer not in other.answers
            and positions_needed(other.prompt, answer) <= self.swapper.positions
        ]
        if others and rng.random() >= _GAPPED:
            return Example(prompt, [answer]), Example(others[rng.integers(len(others))], [answer])
        return Example(prompt, [answer]), Example(prompt, [self._gapped(prompt, answer, rng)])

    def _gapped(self, prompt: Ids, answer: Ids, rng: np.random.Generator) -> Ids:
        """The answer without a few tokens, among them one from the prompt if it has any."""
        taken = self.swapper.prompted.intersection(prompt)
        sites = [site for site, token in enumerate(answer) if token in taken] or range(len(answer))
        site, (before, after) = sites[rng.integers(len(sites))], rng.integers(_GAP + 1, size=2)
        return [*answer[: max(0, site - before)], *answer[site + 1 + after :]]


def _linear(logits: Any, gradients: Any, xp: Any) -> Any:
    return gradients * logits


def neighbours(prompts: Sequence[Ids], among: int, stream: Stream) -> list[Sequence[int]]:
    """For each prompt, the others of the first ``among`` that share the most of its tokens.

    >>> [list(each) for each in neighbours([[1, 2], [7, 8], [1, 2, 3], [8]], 3, Stream(0))][2:]
    [[0, 1], [1, 0, 2]]
    """
    found: list[Sequence[int]] = [()] * len(prompts)
    for block in np.array_split(stream.permutation(len(prompts)), -(-len(prompts) // _BLOCK)):
        sets, block = [set(prompts[number]) for number in np.sort(block)], np.sort(block)
        common = Counter(token for each in sets for token in each).most_common(_TOKENS)
        has = np.array([[token in each for token, _ in common] for each in sets], np.float32)
        sizes, others = np.array(list(map(len, sets))), block < among
        for number, size, shared in zip(block, sizes, has @ has[others].T, strict=True):
            jaccard = shared / (size + sizes[others] - shared)
            near = block[others][np.argsort(-jaccard, kind="stable")[: _NEIGHBOURS + 1]]
            found[number] = near[near != number][:_NEIGHBOURS].tolist()
    return found
