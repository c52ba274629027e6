"""Turning a user's plan function into a sampling schedule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bertgan.domain.sampling.plans import Schedule
from bertgan.domain.sampling.state import State
from bertgan.errors import BertganError

#: ``plan(length, steps, rng)`` returns, for each step, the 0-based positions to resample.
OwnPlan = Callable[[int, int, np.random.Generator], Iterable[Iterable[int]]]


@dataclass(frozen=True)
class OwnOrder:
    """Builds a schedule by calling a user's plan function for each row."""

    function: OwnPlan

    def __call__(self, state: State) -> Schedule:
        seeds = state.keys("sites").astype(np.uint32)
        lengths = state.free.sum(1).tolist()
        orders = [
            self._places(length, state.draws.steps, np.random.default_rng(seed))
            for seed, length in zip(seeds, lengths, strict=True)
        ]
        most = max(1, *(len(step) for order in orders for step in order))
        places = [[[*step, *[-1] * (most - len(step))] for step in order] for order in orders]
        return Schedule(np.array(places))

    def _places(self, length: int, steps: int, rng: np.random.Generator) -> list[list[int]]:
        order = self.function(length, steps, rng)
        places = [sorted({1 + int(position) for position in step}) for step in order]
        if len(places) != steps or any(not 1 <= at <= length for step in places for at in step):
            raise BertganError(
                f"For a length of {length} and {steps} steps, the plan function must give {steps} "
                f"lists of positions from 0 to {length - 1}."
            )
        return places
