"""Prompts with their answers, as the rows that a generator and a discriminator read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bertgan.domain.layout import FRAME, closed, framed, in_text, opened
from bertgan.domain.text.batching import pad
from bertgan.ports import Batch, Ints, Pairs, Vocabulary

Ids = Sequence[int]


class Example(NamedTuple):
    """A prompt, and some of its answers."""

    prompt: Ids
    answers: Sequence[Ids]

    @property
    def width(self) -> int:
        """The ids in its row."""
        return len(self.prompt) + FRAME + sum(len(answer) + 1 for answer in self.answers)


def positions_needed(prompt: Ids, answer: Ids) -> int:
    return Example(prompt, [answer]).width


def to_learn(examples: Sequence[Example], vocabulary: Vocabulary, words: Ints) -> Pairs:
    """A row for each, whose answers share one copy of the prompt. Every token weighs 1.

    A token that can be neither written nor copied, as held-out answers have, weighs nothing.
    """
    ids, parts, positions, targets = ([list[int]() for _ in examples] for _ in range(4))
    for row, (prompt, answers) in enumerate(examples):
        ids[row] += framed(vocabulary, prompt)
        first = len(ids[row])
        parts[row], targets[row], positions[row] = [0] * first, [0] * first, list(range(first))
        for number, answer in enumerate(answers, 1):
            ids[row] += opened(vocabulary, answer)
            targets[row] += closed(vocabulary, answer)
            parts[row] += [number] * (len(answer) + 1)
            positions[row] += range(first, first + len(answer) + 1)
    batch, part, target = pad(ids, vocabulary.pad), pad(parts, -1).ids, pad(targets).ids
    copyable = in_text(Batch(batch.ids, (part == 0).sum(1)))
    offered = [np.isin(row, each.prompt) for row, each in zip(target, examples, strict=True)]
    return Pairs(
        batch.ids,
        batch.lengths,
        parts=part,
        positions=pad(positions).ids,
        copyable=copyable,
        targets=target,
        weights=((part > 0) & (np.isin(target, words) | np.array(offered))).astype(np.float32),
        words=words,
    )


def rows_at(pairs: Pairs, at: tuple[slice, slice]) -> Pairs:
    """Some of the rows, up to some width."""
    names = "ids", "parts", "positions", "copyable", "targets", "weights"
    return replace(pairs, lengths=pairs.lengths[at[0]], **{n: getattr(pairs, n)[at] for n in names})


def to_judge(pairs: Sequence[tuple[Ids, Ids]], vocabulary: Vocabulary) -> Batch:
    """A row for each prompt and answer, as BERT reads any two texts."""
    texts = [(framed(vocabulary, prompt), closed(vocabulary, answer)) for prompt, answer in pairs]
    parts = pad([[0] * len(prompt) + [1] * len(answer) for prompt, answer in texts], -1).ids
    return replace(pad([prompt + answer for prompt, answer in texts], vocabulary.pad), parts=parts)
