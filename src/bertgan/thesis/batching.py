"""The thesis's text: sentences that are cut or dropped, in batches of one length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import Selection, pad, select
from bertgan.domain.text.splits import Rows, Split, in_order
from bertgan.ports import Batch, Vocabulary


def select_cut(sentences: Rows, vocabulary: Vocabulary, min_ids: int, max_ids: int) -> Selection:
    """Cut each long sentence, and then drop any that is too short or has an unknown token."""
    room = max_ids - FRAME
    cut = sum(len(ids) > room and vocabulary.unknown not in ids[:room] for ids in sentences)
    return replace(select([ids[:room] for ids in sentences], vocabulary, min_ids), cut=cut)


def split_by_length(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int = 0,
) -> Split:
    """Consecutive sentences of one length, after the ``skip`` sentences of earlier runs.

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


def one_length_each(rows: Rows, size: int, stream: Stream) -> list[Batch]:
    """All the rows, in batches of one length that need not be full."""
    batches = [batch for group in _of_each_length(rows) for batch in in_order(group, size)]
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
