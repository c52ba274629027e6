"""Selecting sentences for training, and padding their ids into batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.layout import FRAME, framed
from bertgan.errors import BertganError
from bertgan.ports.text import Batch, Bools, Vocabulary


@dataclass(frozen=True)
class Selection:
    """The sentences that are fit for training, and counts of those dropped or changed."""

    kept: list[list[int]]
    too_short: int
    with_unknown: int
    #: How many of the kept sentences were truncated.
    cut: int = 0
    #: How many texts were split into windows, and how many rows that added.
    split: int = 0
    added: int = 0
    #: How many texts lost only the words or signs that the model has no token for.
    with_unknown_left_out: int = 0

    def counts(self) -> dict[str, int]:
        """Return how many sentences were read, kept, dropped and changed."""
        return {
            "read": len(self.kept) + self.too_short + self.with_unknown - self.added,
            "kept": len(self.kept) - self.added,
            "too_short": self.too_short,
            "with_unknown": self.with_unknown,
            "cut": self.cut,
            "split": self.split,
            "with_unknown_left_out": self.with_unknown_left_out,
        }

    def too_little(self, problem: str) -> BertganError:
        return BertganError(
            "Too little training text: {read} sentences read, {too_short} dropped as shorter than "
            "data.min_ids, {with_unknown} dropped for an unknown token (see data.whole_words). "
            "The other {kept} ".format(**self.counts())
            + problem
        )


def pad(rows: Sequence[Sequence[int]], filler: int = 0, width: int = 0) -> Batch:
    """Pad rows of any lengths into one batch, which is at least ``width`` wide."""
    lengths = np.array([len(row) for row in rows])
    ids = np.full((len(rows), max(width, lengths.max())), filler)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return Batch(ids, lengths)


def unpadded(batch: Batch) -> list[list[int]]:
    """Return a batch's rows without their padding. This inverts :func:`pad`."""
    return [ids[:length].tolist() for ids, length in zip(batch.ids, batch.lengths, strict=True)]


def rows_of(batches: Sequence[Batch]) -> list[list[int]]:
    """Return every sentence of some batches, in order and without padding."""
    return [row for batch in batches for row in unpadded(batch)]


def select(sentences: Sequence[Sequence[int]], vocabulary: Vocabulary, min_ids: int) -> Selection:
    """Keep the sentences that have no unknown token and at least ``min_ids`` ids.

    The start and end tokens are added, and count towards ``min_ids``.
    """
    rows = [framed(vocabulary, ids) for ids in sentences if len(ids) + FRAME >= min_ids]
    kept = [ids for ids in rows if vocabulary.unknown not in ids]
    return Selection(kept, len(sentences) - len(rows), len(rows) - len(kept))


def select_whole(
    texts: Sequence[Sequence[int]],
    vocabulary: Vocabulary,
    min_ids: int,
    max_ids: int,
    begins_word: Bools,
    lenient: bool = True,
) -> Selection:
    """Select texts as :func:`select` does, but first split each long text into several rows.

    If ``lenient``, a text's unknown tokens are removed and the text is kept, unless they are over
    half of it.
    """
    rows, split, mended = list[Sequence[int]](), 0, 0
    for ids in texts:
        known = [token for token in ids if token != vocabulary.unknown]
        if lenient and len(known) < len(ids) <= 2 * len(known):
            ids, mended = known, mended + 1
        if len(known) < len(ids):
            rows.append(ids)
        else:
            rows += _windows(ids, max_ids - FRAME, begins_word)
            split += len(ids) > max_ids - FRAME
    found, added = select(rows, vocabulary, min_ids), len(rows) - len(texts)
    return replace(found, split=split, added=added, with_unknown_left_out=mended)


def _windows(ids: Sequence[int], room: int, begins_word: Bools) -> list[Sequence[int]]:
    """Split ids into nearly equal parts of at most ``room``, between words where possible.

    >>> _windows([1, 1, 1, 0, 1, 1, 1], 5, np.array([False, True]))
    [[1, 1, 1, 0], [1, 1, 1]]
    """
    parts, first = [], 0
    while (left := len(ids) - first) > room:
        size = -(-left // -(-left // room))
        ends = range(first + size, first + size // 2, -1)
        stop = next((end for end in ends if begins_word[ids[end]]), first + size)
        parts.append(ids[first:stop])
        first = stop
    return [*parts, ids[first:]]
