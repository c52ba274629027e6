"""From sentences to the training and validation batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.errors import BertganError
from bertgan.ports import Batch, Tokenizer, Vocabulary

# Sentences are sorted within this many batches, so that a batch's lengths still vary a little.
_BUCKETS = 8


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


@dataclass(frozen=True)
class Split:
    """Batches, in the order in which every epoch takes them."""

    training: list[Batch]
    validation: list[Batch]

    def counts(self) -> dict[str, int]:
        """How many different sentences each part holds."""
        parts = {"trained_on": self.training, "held_out": self.validation}
        return {
            name: len({tuple(row) for batch in batches for row in unpadded(batch)})
            for name, batches in parts.items()
        }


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


def split_mixed(
    selection: Selection, stream: Stream, batch_size: int, training: int, validation: int
) -> Split:
    """Padded batches of any lengths. A small corpus is gone through as often as it takes.

    Validation gets at most a fifth of the sentences, and none of them is trained on.
    """
    if not selection.kept:
        raise selection.too_little("make no batch. Lower data.min_ids, or add text.")
    rows = [selection.kept[i] for i in stream.split("split").permutation(len(selection.kept))]
    distinct = list(dict.fromkeys(map(tuple, rows)))
    held = distinct[: min(validation * batch_size, len(distinct) // 5)]
    apart = set(held)
    rows = [row for row in rows if tuple(row) not in apart]
    rounds = range(-(-training * batch_size // len(rows)))
    order = [rows[i] for n in rounds for i in stream.split(f"round/{n}").permutation(len(rows))]

    def batches(sentences: Sequence[Sequence[int]]) -> list[Batch]:
        return [pad(sentences[i : i + batch_size]) for i in range(0, len(sentences), batch_size)]

    return Split(batches(order[: training * batch_size]), batches(held))


def split_bucketed(
    selection: Selection, stream: Stream, batch_size: int, training: int, validation: int
) -> Split:
    """The same sentences, with like lengths together, which leaves little padding to compute."""
    mixed = split_mixed(selection, stream, batch_size, training, validation)
    batches = []
    for first in range(0, training, _BUCKETS):
        near = mixed.training[first : first + _BUCKETS]
        rows = sorted((row for batch in near for row in unpadded(batch)), key=len)
        starts = batch_size * stream.split(f"buckets/{first}").permutation(len(near))
        batches += [pad(rows[start : start + batch_size]) for start in starts]
    return Split(batches, mixed.validation)


def split_by_length(
    selection: Selection, stream: Stream, batch_size: int, training: int, validation: int
) -> Split:
    """The thesis's batches: consecutive sentences of one length.

    Lengths are taken in random order, each used up in full batches before the next. The first
    ``training + validation`` batches are then split at random.
    """
    by_length = defaultdict(list)
    for ids in selection.kept:
        by_length[len(ids)].append(ids)
    groups = [group for _, group in sorted(by_length.items())]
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
    batches = [pad(runs[i]) for i in stream.split("split").permutation(training + validation)]
    return Split(batches[:training], batches[training:])


def _runs(sentences: list[list[int]], size: int, stream: Stream) -> Iterator[list[list[int]]]:
    """Take out runs of neighbours, each from a random place, until too few are left."""
    for draw in stream.uniform(np.arange(len(sentences) // size)):
        first = int(draw * (len(sentences) - size + 1))
        yield sentences[first : first + size]
        sentences = sentences[:first] + sentences[first + size :]
