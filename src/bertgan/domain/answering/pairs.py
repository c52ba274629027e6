"""Prompts with their answers, as the rows that a generator and a discriminator read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bertgan.domain.answering.copying import aligned
from bertgan.domain.layout import FRAME, closed, framed, in_text, opened, visible
from bertgan.domain.text.batching import pad
from bertgan.ports import Alignment, Batch, CopyHead, Ints, Pairs, Vocabulary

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


def to_learn(examples: Sequence[Example], vocabulary: Vocabulary, head: CopyHead) -> Pairs:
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
    position, width = pad(positions).ids, int((part == 0).sum(1).max())
    alignment = _alignment(batch.ids, part, position, np.where(copyable, batch.ids, -1)[:, :width])
    masks = visible(part, position)[:, None].repeat(2, 1)
    masks[:, 1, :, :width] &= alignment.covered == 0
    writable = np.isin(target, head.words) | np.array(offered)
    return Pairs(
        batch.ids,
        batch.lengths,
        parts=part,
        visible=masks,
        alignment=alignment,
        positions=position,
        copyable=copyable,
        targets=target,
        weights=((part > 0) & writable).astype(np.float32),
        head=head,
    )


def _alignment(ids: Ints, parts: Ints, positions: Ints, prompts: Ints) -> Alignment:
    """Align every answer with its prompt, taking the answers' nth tokens together."""
    found = Alignment(*np.zeros((2, *ids.shape, prompts.shape[1]), np.int16))
    steps = np.where(parts > 0, positions - (parts == 0).sum(1, keepdims=True), 0)
    for step in range(1, steps.max() + 1):
        rows, sites = (steps == step).nonzero()
        before = Alignment(found.matched[rows, sites - 1], found.covered[rows, sites - 1])
        after = aligned(before, ids[rows, sites], prompts[rows], np)
        found.matched[rows, sites], found.covered[rows, sites] = after
    return found


def rows_at(pairs: Pairs, at: tuple[slice, slice]) -> Pairs:
    """Some of the rows, up to some width."""
    names = "ids", "parts", "positions", "copyable", "targets", "weights"
    rows, sites = at
    return replace(
        pairs,
        lengths=pairs.lengths[rows],
        visible=pairs.visible[rows, :, sites, sites],
        alignment=Alignment(*(each[rows, sites, sites] for each in pairs.alignment)),
        **{name: getattr(pairs, name)[at] for name in names},
    )


def to_judge(pairs: Sequence[tuple[Ids, Ids]], vocabulary: Vocabulary) -> Batch:
    """A row for each prompt and answer, as BERT reads any two texts."""
    texts = [(framed(vocabulary, prompt), closed(vocabulary, answer)) for prompt, answer in pairs]
    parts = pad([[0] * len(prompt) + [1] * len(answer) for prompt, answer in texts], -1).ids
    return replace(pad([prompt + answer for prompt, answer in texts], vocabulary.pad), parts=parts)
