"""What steers: a function from samples to the logarithms of their weights.

With ``p`` the distribution of unsteered samples, steering aims at ``p(x) · exp(score(x))``.
"""

from collections.abc import Callable, Sequence

from bertgan.domain.sampling.run import Drawn, drawn_rows
from bertgan.domain.sampling.state import State
from bertgan.ports import Bools, Floats

#: From some rows, and each one's ``numbers``.
Scorer = Callable[[Sequence[Drawn], Sequence[tuple[int, ...]]], Floats]


def whole(state: State) -> Bools:
    """``[rows]``: which have no mask left to draw, and so can be scored."""
    drawn: Bools = ~((state.ids == state.draws.vocabulary.mask) & state.free).any(1)
    return drawn


def scores_of(score: Scorer, state: State, rows: list[int]) -> Floats:
    """The scores of some rows of a batch, without their padding."""
    return score(drawn_rows(state, rows), list(map(tuple, state.numbers[rows].tolist())))
