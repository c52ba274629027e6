"""What steers: a function from samples to the logarithms of their weights.

With ``p`` the distribution of unsteered samples, steering aims at ``p(x) · exp(score(x))``.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bertgan.domain.sampling.state import State
from bertgan.ports import Bools, Floats

#: From rows of ids, with their start and end tokens, and each row's ``numbers``.
Scorer = Callable[[Sequence[Sequence[int]], Sequence[Sequence[int]]], Floats]


def whole(state: State) -> Bools:
    """``[rows]``: which have no mask left to draw, and so can be scored."""
    drawn: Bools = ~((state.ids == state.draws.vocabulary.mask) & state.free).any(1)
    return drawn


def scores_of(score: Scorer, state: State, rows: list[int]) -> Floats:
    """The scores of some rows of a batch, without their padding."""
    ids = [state.ids[row, : state.lengths[row]].tolist() for row in rows]
    return score(ids, state.numbers[rows].tolist())


def log_odds(logits: Floats, label: int) -> Floats:
    """Of one label against all the others, from ``[texts, labels]``.

    For a discriminator this estimates log(real density / generator's density).

    >>> log_odds(np.log([[1, 6, 2]]), 1).round(3).tolist()
    [0.693]
    """
    odds: Floats = logits[:, label] - np.logaddexp.reduce(np.delete(logits, label, 1), 1)
    return odds
