"""Training a discriminator to tell whether an answer is right for its prompt."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bertgan.domain.answering.pairs import Example, Ids, positions_needed, to_judge
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.text.splits import like_lengths
from bertgan.domain.training.critic import checked, separation
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.domain.training.statistics import auc, cross_entropy, sigmoid
from bertgan.ports import Batch, Discriminator, Floats, Progress, Term, Update, Vocabulary

#: A right pair and a wrong one.
Rivals = Sequence[Example]

# The share of the wrong pairs that have a gap, and how often the generator's own answer to a
# prompt, if there is one, takes the place of a real one.
_GAPPED, _OWN = 0.4, 0.25
# Rivals whose wrong pair has less than this chance of winning teach next to nothing.
_EASY = 0.003
# Up to this many tokens go on each side of the one that is left out.
_GAP = 3
# A prompt's neighbours are the most like it in a block of prompts, by their commonest tokens.
_NEIGHBOURS, _BLOCK, _TOKENS = 20, 5000, 2000


@dataclass(frozen=True)
class AnswerCritic:
    """It learns to score a right pair above a wrong one: the same answer under a like prompt, or
    with a part left out. The loss is −log σ of the difference (Bradley and Terry, 1952).

    The generator's own answers stand on both sides too. Were they only ever wrong, it would learn
    to prefer whatever is unlike them, and not what fits the prompt.
    """

    discriminator: Discriminator
    examples: Sequence[Example]
    held_out: Sequence[Example]
    #: The generator's answers, by the number of their example.
    own: Mapping[int, Sequence[Ids]]
    swapper: Swapper
    vocabulary: Vocabulary
    epochs: int
    batch_size: int
    update: Update
    dropout: bool
    stream: Stream
    schedule: Schedule

    def run(self, progress: Progress, done: int = 0) -> Iterator[dict[str, object]]:
        """Yield a record of each step after ``done``. The last one holds the validation."""
        dealt = lru_cache(1)(lambda epoch: self._dealt(self._training, f"epoch/{epoch}"))
        each = -(-sum(len(example.answers) for example in self.examples) // self.batch_size)
        total, vocabulary = self.epochs * each, self.vocabulary
        progress("critic", done, total)
        for number in range(done + 1, total + 1):
            step = Step(number, total, vocabulary, self.stream, self.dropout, self.schedule)
            epoch, place = divmod(number - 1, each)
            record = checked(number, {"discriminator_loss": self._learn(dealt(epoch)[place], step)})
            if number == total and self.held_out:
                batches = self._dealt(range(len(self.examples), len(self._all)), "validation")
                real, wrong = np.concatenate(list(map(self._logits, batches)), 1)
                # Only a difference of logits means anything.
                record["validation"] = separation(real - wrong, wrong - real) | {
                    "auc": auc(real, wrong)
                }
            progress("critic", number, total)
            yield record

    def _logits(self, rivals: Sequence[Rivals]) -> Floats:
        """``[2, rivals]``"""
        return self.discriminator.score(self._batch(rivals)).reshape(2, -1)

    def _learn(self, rivals: Sequence[Rivals], step: Step) -> float:
        """A first pass finds each logit's slope. Most rivals are soon easy, and need no second."""
        real, wrong = self._logits(rivals)
        slopes = sigmoid(wrong - real)
        hard = np.flatnonzero(slopes >= min(_EASY, slopes.max()))
        if len(hard):  # none is, once training has diverged
            labels = np.r_[-slopes[hard], slopes[hard]] * 2 * len(hard) / len(rivals)
            term = Term(self._batch([rivals[number] for number in hard.tolist()]), _linear, labels)
            update, dropout = step.scheduled(self.update), step.dropout("discriminator")
            self.discriminator.step([term], update, dropout=dropout)
        return cross_entropy(real - wrong, 1)

    def _batch(self, rivals: Sequence[Rivals]) -> Batch:
        """The right pairs, and then the wrong ones."""
        rows = [(p, answer) for side in zip(*rivals, strict=True) for p, [answer] in side]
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

    def _dealt(self, numbers: range, purpose: str) -> list[list[Rivals]]:
        rng = (stream := self.stream.split(purpose)).rng()
        pairs = [(number, answer) for number in numbers for answer in self._all[number].answers]
        shuffled = (pairs[index] for index in rng.permutation(len(pairs)))
        rivals = [self.swapper(self._rivals(n, answer, rng), rng) for n, answer in shuffled]
        return like_lengths(rivals, self.batch_size, stream, lambda each: each[0].width)

    def _rivals(self, number: int, answer: Ids, rng: np.random.Generator) -> Rivals:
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


def _linear(logits: Any, slopes: Any, xp: Any) -> Any:
    return slopes * logits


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
