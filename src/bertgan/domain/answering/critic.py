"""Training a discriminator to tell whether an answer is right for its prompt."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bertgan.domain.answering.pairs import Example, Ids, positions_needed, to_judge
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.text.splits import like_lengths
from bertgan.domain.training.adversary import Labels, terms
from bertgan.domain.training.critic import checked, separation
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.domain.training.statistics import cross_entropy
from bertgan.ports import Batch, Discriminator, Progress, Update

# The shares of the wrong pairs that have a gap, and the generator's own answer.
_GAPPED, _OWN = 0.4, 0.1
# Up to this many tokens go on each side of the one that is left out.
_GAP = 3
# A prompt's neighbours are the most like it in a block of prompts, by their commonest tokens.
_NEIGHBOURS, _BLOCK, _TOKENS = 20, 5000, 2000


@dataclass(frozen=True)
class AnswerCritic:
    """Each real pair meets a wrong one: its answer under a like prompt, its answer with a part
    left out, or the generator's own answer to its prompt."""

    discriminator: Discriminator
    examples: Sequence[Example]
    held_out: Sequence[Example]
    #: The generator's answers, by the number of their example.
    own: Mapping[int, Sequence[Ids]]
    swapper: Swapper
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
        total, vocabulary = self.epochs * each, self.swapper.tokenizer.vocabulary
        progress("critic", done, total)
        for number in range(done + 1, total + 1):
            step = Step(number, total, vocabulary, self.stream, self.dropout, self.schedule)
            epoch, place = divmod(number - 1, each)
            real, wrong = self.discriminator.step(
                terms(*dealt(epoch)[place], Labels(1.0, 0.0)),
                step.scheduled(self.update),
                dropout=step.dropout("discriminator"),
            )
            loss = cross_entropy(real, 1) + cross_entropy(wrong, 0)
            record = checked(number, {"discriminator_loss": loss})
            if number == total and self.held_out:
                batches = self._dealt(range(len(self.examples), len(self._all)), "validation")
                sides = (
                    list(map(self.discriminator.score, side)) for side in zip(*batches, strict=True)
                )
                record["validation"] = separation(*map(np.concatenate, sides))
            progress("critic", number, total)
            yield record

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

    def _dealt(self, numbers: range, purpose: str) -> list[tuple[Batch, Batch]]:
        rng = (stream := self.stream.split(purpose)).rng()
        pairs = [(number, answer) for number in numbers for answer in self._all[number].answers]
        shuffled = (pairs[index] for index in rng.permutation(len(pairs)))
        rows = [
            self.swapper([Example(self._all[n].prompt, [answer]), self._wrong(n, answer, rng)], rng)
            for n, answer in shuffled
        ]
        vocabulary = self.swapper.tokenizer.vocabulary

        def batch(examples: Sequence[Example]) -> Batch:
            return to_judge([(prompt, answer) for prompt, [answer] in examples], vocabulary)

        groups = like_lengths(rows, self.batch_size, stream, lambda row: row[0].width)
        return [(batch([real for real, _ in g]), batch([wrong for _, wrong in g])) for g in groups]

    def _wrong(self, number: int, answer: Ids, rng: np.random.Generator) -> Example:
        (prompt, right), kind = self._all[number], rng.random()
        own = [(prompt, each) for each in self.own.get(number, ()) if each not in right]
        if kind < _OWN and own:
            options = own
        elif kind < 1 - _GAPPED:
            others = (self._all[other] for other in self._neighbours[number])
            options = [
                (o.prompt, answer) for o in others if o.prompt != prompt and answer not in o.answers
            ]
        else:
            options = []
        options = [pair for pair in options if positions_needed(*pair) <= self.swapper.positions]
        prompt, answer = (
            options[rng.integers(len(options))]
            if options
            else (prompt, self._gapped(prompt, answer, rng))
        )
        return Example(prompt, [answer])

    def _gapped(self, prompt: Ids, answer: Ids, rng: np.random.Generator) -> Ids:
        """The answer without a few tokens, among them one from the prompt if it has any."""
        taken = self.swapper.prompted.intersection(prompt)
        sites = [site for site, token in enumerate(answer) if token in taken] or range(len(answer))
        site, (before, after) = sites[rng.integers(len(sites))], rng.integers(_GAP + 1, size=2)
        return [*answer[: max(0, site - before)], *answer[site + 1 + after :]]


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
