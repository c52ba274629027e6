"""Splitting sentences into training batches and validation batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import Selection, pad, rows_of
from bertgan.ports.text import Batch

Item = TypeVar("Item")
Sentences = Sequence[Sequence[int]]
#: ``batcher(rows, batch size, stream)`` returns the rows in batches.
Batcher = Callable[[Sentences, int, Stream], list[Batch]]

# Sentences are sorted within this many batches, so that a batch's lengths still vary a little.
_BUCKETS = 8


@dataclass(frozen=True)
class LazyBatches(Sequence[Batch]):
    """Makes each batch when it is needed, because an epoch's masks would fill the memory."""

    size: int
    make: Callable[[int], Batch]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, number: Any) -> Any:
        return self.make(range(self.size)[number])


@dataclass(frozen=True)
class Split:
    """The batches of a trial."""

    #: The first epoch's batches, in order.
    training: Sequence[Batch]
    validation: Sequence[Batch]
    #: ``dealt(epoch)`` returns an epoch's batches, with epochs counted from 0. Every epoch has the
    #: same number. If it is ``None``, every epoch repeats ``training``.
    dealt: Callable[[int], Sequence[Batch]] | None = None

    def between(self, first: int, stop: int) -> list[Batch]:
        """Return the batches of steps ``first`` to ``stop - 1``, counted from 0 across epochs."""
        places = (divmod(step, len(self.training)) for step in range(first, stop))
        return [(self.dealt(n) if self.dealt else self.training)[place] for n, place in places]

    def lasting(self, steps: int) -> "Split":
        """Return one epoch of this many steps, which goes through the data as often as need be."""
        return Split(LazyBatches(steps, lambda step: self.between(step, step + 1)[0]), ())

    def counts(self) -> dict[str, int]:
        """Return how many different sentences each part holds."""
        parts = {"trained_on": self.training, "held_out": self.validation}
        return {name: len(set(map(tuple, rows_of(batches)))) for name, batches in parts.items()}


def split_whole(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    validation: int,
    batcher: Batcher,
    shuffles: Stream,
) -> Split:
    """Return a split whose epochs each take every training sentence once, in a new order."""
    rows, held = _held_apart(selection, stream, validation * batch_size)

    @lru_cache(maxsize=2)
    def dealt(epoch: int) -> list[Batch]:
        draws = shuffles.split(f"epoch/{epoch}")
        return batcher([rows[i] for i in draws.permutation(len(rows))], batch_size, draws)

    return Split(dealt(0), shortest_first(held, batch_size), dealt)


def split_fixed(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int,
    batcher: Batcher,
) -> Split:
    """Return a split with ``training`` batches, which begin after the first ``skip`` sentences.

    A corpus that is too small is repeated.
    """
    rows, held = _held_apart(selection, stream, validation * batch_size)
    (passed, first), size = divmod(skip, len(rows)), training * batch_size
    rounds = range(passed, -(-(skip + size) // len(rows)))
    order = [rows[i] for n in rounds for i in stream.split(f"round/{n}").permutation(len(rows))]
    batches = batcher(order[first : first + size], batch_size, stream)
    return Split(batches, in_order(held, batch_size))


def shortest_first(rows: Sentences, size: int) -> list[Batch]:
    """Return batches with little padding, for sentences whose order does not matter."""
    return in_order(sorted(rows, key=len), size)


def _held_apart(selection: Selection, stream: Stream, most: int) -> tuple[Sentences, Sentences]:
    """Return the training sentences and the held-out ones.

    At most ``most`` distinct sentences, and at most a fifth of them, are held out. Every copy of a
    held-out sentence is removed from training.
    """
    if not selection.kept:
        raise selection.too_little("make no batch. Lower data.min_ids, or add text.")
    rows = [selection.kept[i] for i in stream.split("split").permutation(len(selection.kept))]
    distinct = list(dict.fromkeys(map(tuple, rows)))
    held = distinct[: min(most, len(distinct) // 5)]
    apart = set(held)
    return [row for row in rows if tuple(row) not in apart], held


def in_order(rows: Sentences, size: int, _: Stream | None = None) -> list[Batch]:
    """Return padded batches of ``size`` consecutive rows, whatever their lengths."""
    return [pad(rows[first : first + size]) for first in range(0, len(rows), size)]


def bucketed(rows: Sentences, size: int, stream: Stream) -> list[Batch]:
    """Return batches of similar lengths, which have little padding."""
    return list(map(pad, like_lengths(rows, size, stream, len)))


def like_lengths(
    items: Sequence[Item], size: int, stream: Stream, length: Callable[[Item], int]
) -> list[list[Item]]:
    """Return groups of ``size`` items of similar length, by sorting a few groups at a time."""
    groups = []
    for first in range(0, len(items), _BUCKETS * size):
        near = sorted(items[first : first + _BUCKETS * size], key=length)
        order = stream.split(f"buckets/{first // size}").permutation(-(-len(near) // size))
        groups += [near[start : start + size] for start in size * order]
    return groups
