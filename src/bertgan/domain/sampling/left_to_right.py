"""Sampling in reading order (Wang and Cho, 2019)."""

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import Named, State


def left_to_right(state: State) -> Schedule:
    """Each step redraws the next site. Further steps go round again."""
    lengths = state.free.sum(1)
    return Schedule(strided(lengths, lengths, state.draws.steps))


def _burn_in_share(length: int, steps: int) -> float:
    """Half the steps, but only if the other half draws every site again from the top k."""
    return 0.5 if steps - round(steps / 2) >= length else 0.0


METHOD = Named(
    Planned(left_to_right),
    steps=lambda length: length,
    burn_in_share=_burn_in_share,
    fewest=lambda length: length,
)
