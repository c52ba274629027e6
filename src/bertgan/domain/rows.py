"""Making the rows that a generator reads, in either of two layouts.

In the *bidirectional* layout, every token sees its whole row, and the model predicts the token at
a masked site. In the *left-to-right* layout, answers follow a prompt, and each of their tokens
predicts the next. Plain text is an answer to an empty prompt.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bertgan.domain.decoding.copying import aligned
from bertgan.domain.layout import FRAME, framed, in_text
from bertgan.domain.template import Ids, Template
from bertgan.domain.text.batching import pad
from bertgan.ports.rows import Alignment, CopyHead, Copying, Rows
from bertgan.ports.text import Batch, Bools, Floats, Ints, Vocabulary


class Example(NamedTuple):
    """A prompt, and some of its answers."""

    prompt: Ids
    answers: Sequence[Ids]

    @property
    def width(self) -> int:
        """About how many ids its row has."""
        return len(self.prompt) + FRAME + sum(len(answer) + 1 for answer in self.answers)


def bidirectional(batch: Batch, tokens: Ints, weights: Floats) -> Rows:
    """Return rows that are read wherever a weight is not 0. Both arrays are ``[rows, width]``."""
    sites = np.flatnonzero(weights)
    targets, weights = tokens.flat[sites][:, None], weights.flat[sites][:, None]
    return Rows(batch.ids, batch.lengths, sites=sites, targets=targets, weights=weights)


def at_sites(batch: Batch, sites: Ints, targets: Ints | None) -> tuple[Rows, Bools]:
    """Return bidirectional rows that are read at ``[rows, sites]``, and which of those are text.

    ``targets`` is ``[rows, sites, targets]``. Sites in the padding are left out.
    """
    inside = sites < batch.lengths[:, None]
    flat = batch.ids.shape[1] * np.arange(len(sites))[:, None] + sites
    targets = (np.zeros((*sites.shape, 0), int) if targets is None else targets)[inside]
    weights = np.zeros(targets.shape, np.float32)
    return Rows(
        batch.ids, batch.lengths, sites=flat[inside], targets=targets, weights=weights
    ), inside


def left_to_right(examples: Sequence[Example], template: Template) -> Rows:
    """Return a row for each example, whose answers share one copy of the prompt if they can.

    Every token of an answer, and its end, is a target of weight 1. With a copy head, a token that
    can be neither written nor copied, as a held-out answer may have, has the weight 0.
    """
    if not template.shares_prompt:
        examples = [Example(prompt, [each]) for prompt, answers in examples for each in answers]
    ids, parts, positions, targets = ([list[int]() for _ in examples] for _ in range(4))
    for row, (prompt, answers) in enumerate(examples):
        ids[row] += template.framed(prompt)
        first = len(ids[row])
        parts[row], positions[row] = [0] * first, list(range(first))
        for number, answer in enumerate(answers, 1):
            ids[row] += [template.opening, *answer]
            targets[row] += [*answer, template.end]
            parts[row] += [number] * (len(answer) + 1)
            positions[row] += range(first, first + len(answer) + 1)
    batch, part, position = pad(ids), pad(parts, -1).ids, pad(positions).ids
    wanted = np.concatenate(targets)[:, None]
    rows = Rows(
        batch.ids,
        batch.lengths,
        part,
        positions=position,
        visible=prefix_mask(part, position, template.prompt == "causal")[:, None],
        sites=np.flatnonzero(part > 0),
        targets=wanted,
        weights=np.ones(wanted.shape, np.float32),
    )
    rows = _with_copying(rows, template.head) if template.head else rows
    return rows if template.pseudo_mask is None else _pseudo_masked(rows, template.pseudo_mask)


def prefix_mask(parts: Ints, positions: Ints, causal: bool = False) -> Bools:
    """Return ``[rows, query, key]``: an answer's tokens see the prompt, and their own answer up to
    themselves (Dong et al., 2019). ``parts`` is 0 for the prompt, and 1 and up for answers.

    >>> prefix_mask(np.array([[0, 1, 1, 2]]), np.array([[0, 1, 2, 1]]))[0].astype(int).tolist()
    [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]]
    """
    earlier, prompt = positions[:, None] <= positions[..., None], parts[:, None] == 0
    own = (parts[:, None] == parts[..., None]) & earlier
    mask: Bools = own | (prompt & earlier if causal else prompt)
    return mask


def answer_numbers(rows: Rows) -> Ints:
    """Return the answer that each site of left-to-right rows belongs to, counted over all rows."""
    assert rows.parts is not None
    counts = rows.parts.max(1)
    numbers: Ints = (counts.cumsum() - counts)[rows.owners] + rows.parts.flat[rows.sites] - 1
    return numbers


def to_judge(pairs: Sequence[tuple[Ids, Ids]], vocabulary: Vocabulary) -> Batch:
    """Return a row for each prompt and answer, as BERT reads any two texts."""
    texts = [(framed(vocabulary, prompt), [*answer, vocabulary.end]) for prompt, answer in pairs]
    parts = pad([[0] * len(prompt) + [1] * len(answer) for prompt, answer in texts], -1).ids
    return replace(pad([prompt + answer for prompt, answer in texts], vocabulary.pad), parts=parts)


def _with_copying(rows: Rows, head: CopyHead) -> Rows:
    assert rows.parts is not None and rows.positions is not None and rows.visible is not None
    lengths, owners = (rows.parts == 0).sum(1), rows.owners
    prompts = Batch(rows.ids[:, : lengths.max()], lengths)
    sources = np.where(in_text(prompts), prompts.ids, -1).astype(np.int32)[owners]
    alignment = Alignment(*np.zeros((2, *sources.shape), np.int16))
    tokens, steps = rows.ids.flat[rows.sites], rows.positions.flat[rows.sites] - lengths[owners]
    # The answers' nth tokens are aligned together. An answer's sites follow each other.
    for step in range(1, steps.max() + 1):
        at = np.flatnonzero(steps == step)
        before = Alignment(alignment.matched[at - 1], alignment.covered[at - 1])
        alignment.matched[at], alignment.covered[at] = aligned(before, tokens[at], sources[at], np)
    masks = rows.visible.repeat(2, 1)
    masks[owners, 1, rows.sites % rows.ids.shape[1], : sources.shape[1]] &= alignment.covered == 0
    writable = np.isin(rows.targets, head.words) | (sources == rows.targets).any(1, keepdims=True)
    copying = Copying(head, sources, alignment)
    return replace(rows, visible=masks, copying=copying, weights=rows.weights * writable)


def _pseudo_masked(rows: Rows, mask: int) -> Rows:
    """Move each site to a mask token at the row's end, which sees all that the site saw."""
    assert rows.parts is not None and rows.positions is not None and rows.visible is not None
    owners, old = np.divmod(rows.sites, rows.ids.shape[1])
    counts = np.bincount(owners)
    lengths, new = rows.lengths + counts, old + counts[owners]
    more = 0, lengths.max() - rows.ids.shape[1]
    ids, positions = (np.pad(each, ((0, 0), more)) for each in (rows.ids, rows.positions))
    parts = np.pad(rows.parts, ((0, 0), more), constant_values=-1)
    visible = np.pad(rows.visible, ((0, 0), (0, 0), more, more))
    ids[owners, new], parts[owners, new] = mask, parts[owners, old]
    positions[owners, new] = positions[owners, old] + 1
    visible[owners, :, new] = visible[owners, :, old]
    visible[owners, :, new, new] = True
    moved = replace(rows, ids=ids, lengths=lengths, parts=parts, positions=positions)
    return replace(moved, visible=visible, sites=owners * ids.shape[1] + new)
