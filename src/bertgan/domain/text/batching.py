"""Sentences as rows of ids, and rows as batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.errors import BertganError
from bertgan.ports import Batch, Tokenizer, Vocabulary


@dataclass(frozen=True)
class Selection:
    """The sentences fit for training, and how many were not."""

    kept: list[list[int]]
    too_short: int
    with_unknown: int
    #: How many of those kept lost their ends.
    cut: int = 0

    def counts(self) -> dict[str, int]:
        """Every sentence that was read, by what became of it."""
        return {
            "read": len(self.kept) + self.too_short + self.with_unknown,
            "kept": len(self.kept),
            "too_short": self.too_short,
            "with_unknown": self.with_unknown,
            "cut": self.cut,
        }

    def too_little(self, problem: str) -> BertganError:
        return BertganError(
            "Too little training text: {read} sentences read, {too_short} dropped as shorter than "
            "data.min_ids, {with_unknown} dropped for an unknown token (see data.whole_words). "
            "The other {kept} ".format(**self.counts())
            + problem
        )


def pad(rows: Sequence[Sequence[int]], filler: int = 0, width: int = 0) -> Batch:
    """Rows of any lengths as one batch, which is at least ``width`` wide."""
    lengths = np.array([len(row) for row in rows])
    ids = np.full((len(rows), max(width, lengths.max())), filler)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return Batch(ids, lengths)


def unpadded(batch: Batch) -> list[list[int]]:
    """The rows that :func:`pad` was given."""
    return [ids[:length].tolist() for ids, length in zip(batch.ids, batch.lengths, strict=True)]


def rows_of(batches: Sequence[Batch]) -> list[list[int]]:
    """Every sentence of some batches, in order and without padding."""
    return [row for batch in batches for row in unpadded(batch)]


def texts(tokenizer: Tokenizer, batch: Batch) -> list[str]:
    """Each sentence's text, without its start and end tokens."""
    return [tokenizer.decode(ids[1:-1]) for ids in unpadded(batch)]


def select(
    sentences: Sequence[Sequence[int]], vocabulary: Vocabulary, min_ids: int, max_ids: int
) -> Selection:
    """Add the start and end tokens, which count towards both limits, cut, and then filter."""
    framed = [[vocabulary.start, *ids[: max_ids - 2], vocabulary.end] for ids in sentences]
    long_enough = [ids for ids in framed if len(ids) >= min_ids]
    kept = [ids for ids in long_enough if vocabulary.unknown not in ids]
    cut = sum(
        len(ids) > max_ids - 2 and vocabulary.unknown not in ids[: max_ids - 2] for ids in sentences
    )
    return Selection(kept, len(framed) - len(long_enough), len(long_enough) - len(kept), cut)
