"""The thesis's batching: sentences are truncated or dropped, and each batch has one length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import Selection, pad, select
from bertgan.domain.text.splits import Sentences, Split, in_order
from bertgan.ports.text import Batch, Vocabulary


def select_truncated(
    sentences: Sentences, vocabulary: Vocabulary, min_ids: int, max_ids: int
) -> Selection:
    """Truncate long sentences, and then drop any that is too short or has an unknown token."""
    max_tokens = max_ids - FRAME
    cut = sum(
        len(ids) > max_tokens and vocabulary.unknown not in ids[:max_tokens] for ids in sentences
    )
    return replace(select([ids[:max_tokens] for ids in sentences], vocabulary, min_ids), cut=cut)


def split_by_length(
    selection: Selection,
    stream: Stream,
    batch_size: int,
    training: int,
    validation: int,
    skip: int = 0,
) -> Split:
    """Make training and validation batches, each of consecutive sentences of one length.

    Lengths are taken in random order, each used up in full batches before the next. The first
    ``training + validation`` batches are then split at random. ``skip`` is the number of sentences
    that earlier runs trained on, and the training batches continue after those.
    """
    groups = _group_by_length(selection.kept)
    runs = [
        run
        for index in stream.split("lengths").permutation(len(groups))
        for run in _contiguous_batches(groups[index], batch_size, stream.split(f"runs/{index}"))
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


def same_length_batches(rows: Sentences, size: int, stream: Stream) -> list[Batch]:
    """Put all the rows into shuffled batches of one length each, which need not be full."""
    batches = [batch for group in _group_by_length(rows) for batch in in_order(group, size)]
    return [batches[index] for index in stream.split("lengths").permutation(len(batches))]


def _group_by_length(rows: Sentences) -> list[list[Sequence[int]]]:
    groups = defaultdict(list)
    for ids in rows:
        groups[len(ids)].append(ids)
    return [group for _, group in sorted(groups.items())]


def _contiguous_batches(
    sentences: list[Sequence[int]], size: int, stream: Stream
) -> Iterator[Sentences]:
    """Remove and yield ``size`` consecutive sentences at a random offset, until too few remain."""
    for draw in stream.uniform(np.arange(len(sentences) // size)):
        first = int(draw * (len(sentences) - size + 1))
        yield sentences[first : first + size]
        sentences = sentences[:first] + sentences[first + size :]
