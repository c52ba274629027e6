"""Making several sets of samples comparable, and shuffling them for blind rating."""

from collections.abc import Mapping, Sequence

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.text.words import token_pattern
from bertgan.errors import python_or_cli
from bertgan.ports.metric import Evaluation

Sets = Mapping[str, Sequence[str]]

# Mean lengths further apart than this ratio move the scores by more than most methods do.
_LENGTH_RATIO = 1.25


def equal_counts(sets: Sets) -> dict[str, list[str]]:
    """Return the first samples of each set, as many as the smallest has."""
    count = min(map(len, sets.values()))
    return {name: list(samples[:count]) for name, samples in sets.items()}


def equal_lengths(sets: Sets, tokens: str) -> dict[str, list[str]]:
    """Return equal counts of samples, truncated so that all sets have the same lengths.

    The n-th shortest sample of each set is cut to the length of the shortest of those samples.

    >>> equal_lengths({"x": ["a b c d", "e"], "y": ["f g", "h i j", "k"]}, "space")
    {'x': ['a b c', 'e'], 'y': ['f', 'h i j']}
    """
    find = token_pattern(tokens).finditer
    cut = equal_counts(sets)
    lengths = np.array([[len(list(find(text))) for text in texts] for texts in cut.values()])
    shortest = np.sort(lengths).min(0)
    for texts, order in zip(cut.values(), lengths.argsort(kind="stable"), strict=True):
        for number, length in zip(order, shortest, strict=True):
            texts[number] = texts[number][: list(find(texts[number]))[length - 1].end()]
    return cut


def incomparable(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """Return warnings if the sets differ too much in size or mean length to be compared."""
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
            f"{max(lengths):.1f} tokens. Use "
            f"{python_or_cli('equal_lengths=True', '--equal-lengths')}."
        )
    return warnings


def shuffled(sets: Sets, count: int, stream: Stream) -> list[tuple[str, int]]:
    """Pick ``count`` samples from each set, and return their (set name, index) in random order."""
    picks = [
        (name, int(place))
        for number, (name, samples) in enumerate(sets.items())
        for place in stream.split(f"set/{number}").permutation(len(samples))[:count]
    ]
    return [picks[index] for index in stream.split("order").permutation(len(picks))]
