"""Several sets of samples side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.text.words import token_pattern
from bertgan.errors import worded
from bertgan.ports import Evaluation

Sets = Mapping[str, Sequence[str]]

# Mean lengths further apart than this ratio move the scores by more than most methods do.
_LENGTH_RATIO = 1.25


def equal_counts(sets: Sets) -> dict[str, list[str]]:
    """The first samples of each set, as many as the smallest has."""
    count = min(map(len, sets.values()))
    return {name: list(samples[:count]) for name, samples in sets.items()}


def equal_lengths(sets: Sets, tokens: str) -> dict[str, list[str]]:
    """Equal counts, with the n-th shortest sample of each set cut to the shortest of those.

    >>> equal_lengths({"x": ["a b c d", "e"], "y": ["f g", "h i j", "k"]}, "space")
    {'x': ['a b c', 'e'], 'y': ['f', 'h i j']}
    """
    find, cut = token_pattern(tokens).finditer, equal_counts(sets)
    lengths = np.array([[len(list(find(text))) for text in texts] for texts in cut.values()])
    shortest = np.sort(lengths).min(0)
    for texts, order in zip(cut.values(), lengths.argsort(kind="stable"), strict=True):
        for number, length in zip(order, shortest, strict=True):
            texts[number] = texts[number][: list(find(texts[number]))[length - 1].end()]
    return cut


def incomparable(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """Why the scores of these sets cannot be set against each other, if they cannot."""
    counts = [each.count for each in evaluations.values()]
    lengths = [each.mean_length for each in evaluations.values()]
    warnings = []
    if min(counts) < max(counts):
        warnings.append(
            f"The scores are not comparable: the sets have from {min(counts)} to {max(counts)} "
            "samples."
        )
    if _LENGTH_RATIO * min(lengths) < max(lengths):
        warnings.append(
            f"The scores are not comparable: mean lengths run from {min(lengths):.1f} to "
            f"{max(lengths):.1f} tokens. Use {worded('equal_lengths=True', '--equal-lengths')}."
        )
    return warnings


def shuffled(sets: Sets, count: int, stream: Stream) -> list[tuple[str, int]]:
    """``count`` random samples of each set, in random order: its name, and their place in it."""
    picks = [
        (name, int(place))
        for number, (name, samples) in enumerate(sets.items())
        for place in stream.split(f"set/{number}").permutation(len(samples))[:count]
    ]
    return [picks[index] for index in stream.split("order").permutation(len(picks))]
