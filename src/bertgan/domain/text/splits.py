"""Dealing sentences into the batches of training and validation.

Where a function takes ``skip``, it leaves out that many sentences from the start of its order,
because an earlier run trained on them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import Selection, pad, rows_of
from bertgan.ports import Batch

Rows = Sequence[Sequence[int]]

# Sentences are sorted within this many batches, so that a batch's lengths still vary a little.
_BUCKETS = 8


@dataclass(frozen=True)
class Split:
    """The batches of a trial."""

    #: Those of the first epoch, in order.
    training: list[Batch]
    validation: list[Batch]
    #: Gives as many batches for any epoch, counted from 0. Without it, all repeat the first.
    dealt: Callable[[int], list[Batch]] | None = None

    def between(self, first: int, stop: int) -> list[Batch]:
        """The batches of some steps, counted from 0 and on through the epochs."""
        places = (divmod(step, len(self.training)) for step in range(first, stop))
        return [(self.dealt(n) if self.dealt else self.training)[place] for n, place in places]

    def counts(self) -> dict[str, int]:
        """How many different sentences each part holds."""
        parts = {"trained_on": self.training, "held_out": self.validation}
        return {name: len(set(map(tuple, rows_of(batches)))) for name, batches in parts.items()}


def split_whole(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    validation: int,
    batching: str,
    shuffles: Stream,
) -> Split:
    """Each epoch takes every sentence that is not held out, once, in a new order."""
    rows, held = _held_apart(selection, stream, validation * batch_size)
    cut = {"mixed": _in_order, "bucketed": _bucketed, "by-length": _one_length_each}[batching]

    @lru_cache(maxsize=2)
    def dealt(epoch: int) -> list[Batch]:
        draws = shuffles.split(f"epoch/{epoch}")
        return cut([rows[i] for i in draws.permutation(len(rows))], batch_size, draws)

    return Split(dealt(0), shortest_first(held, batch_size), dealt)


def split_mixed(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int = 0,
) -> Split:
    """Padded batches of any lengths. A small corpus is gone through as often as it takes."""
    rows, held = _held_apart(selection, stream, validation * batch_size)
    (passed, first), size = divmod(skip, len(rows)), training * batch_size
    rounds = range(passed, -(-(skip + size) // len(rows)))
    order = [rows[i] for n in rounds for i in stream.split(f"round/{n}").permutation(len(rows))]
    return Split(_in_order(order[first : first + size], batch_size), _in_order(held, batch_size))


def split_bucketed(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int = 0,
) -> Split:
    """The same sentences, with like lengths together, which leaves little padding to compute."""
    mixed = split_mixed(selection, stream, batch_size, training, validation, skip)
    return Split(_bucketed(rows_of(mixed.training), batch_size, stream), mixed.validation)


def split_by_length(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int = 0,
) -> Split:
    """The thesis's batches: consecutive sentences of one length.

    Lengths are taken in random order, each used up in full batches before the next. The first
    ``training + validation`` batches are then split at random.
    """
    groups = _of_each_length(selection.kept)
    runs = [
        run
        for index in stream.split("lengths").permutation(len(groups))
        for run in _runs(groups[index], batch_size, stream.split(f"runs/{index}"))
    ]
    if len(runs) < training + validation:
        raise selection.too_little(
            f"make {len(runs)} batches of {batch_size} sentences of one length, and "
            f"{training + validation} are needed. Set data.batching to mixed, or lower "
            "training.batch_size, training.batches or validation.batches."
        )
    first = stream.split("split").permutation(training + validation)
    order = np.roll([*first[:training], *range(len(first), len(runs))], -(skip // batch_size))
    return Split([pad(runs[i]) for i in order[:training]], [pad(runs[i]) for i in first[training:]])


def shortest_first(rows: Rows, size: int) -> list[Batch]:
    """Batches with little padding, for sentences whose order does not matter."""
    return _in_order(sorted(rows, key=len), size)


def _held_apart(selection: Selection, stream: Stream, most: int) -> tuple[Rows, Rows]:
    """The sentences to train on, and up to a fifth that are held out with all their repeats."""
    if not selection.kept:
        raise selection.too_little("make no batch. Lower data.min_ids, or add text.")
    rows = [selection.kept[i] for i in stream.split("split").permutation(len(selection.kept))]
    distinct = list(dict.fromkeys(map(tuple, rows)))
    held = distinct[: min(most, len(distinct) // 5)]
    apart = set(held)
    return [row for row in rows if tuple(row) not in apart], held


def _in_order(rows: Rows, size: int, _: Stream | None = None) -> list[Batch]:
    return [pad(rows[first : first + size]) for first in range(0, len(rows), size)]


def _bucketed(rows: Rows, size: int, stream: Stream) -> list[Batch]:
    batches = []
    for first in range(0, len(rows), _BUCKETS * size):
        near = _in_order(sorted(rows[first : first + _BUCKETS * size], key=len), size)
        order = stream.split(f"buckets/{first // size}").permutation(len(near))
        batches += [near[index] for index in order]
    return batches


def _one_length_each(rows: Rows, size: int, stream: Stream) -> list[Batch]:
    batches = [batch for group in _of_each_length(rows) for batch in _in_order(group, size)]
    return [batches[index] for index in stream.split("lengths").permutation(len(batches))]


def _of_each_length(rows: Rows) -> list[list[Sequence[int]]]:
    groups = defaultdict(list)
    for ids in rows:
        groups[len(ids)].append(ids)
    return [group for _, group in sorted(groups.items())]


def _runs(sentences: list[Sequence[int]], size: int, stream: Stream) -> Iterator[Rows]:
    """Take out runs of neighbours, each from a random place, until too few are left."""
    for draw in stream.uniform(np.arange(len(sentences) // size)):
        first = int(draw * (len(sentences) - size + 1))
        yield sentences[first : first + size]
        sentences = sentences[:first] + sentences[first + size :]
