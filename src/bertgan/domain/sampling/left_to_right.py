"""Sampling in reading order (Wang and Cho, 2019)."""

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import MethodSpec, State


def left_to_right(state: State) -> Schedule:
    """Sample the next position at each step, and wrap around after the last position."""
    lengths = state.free.sum(1)
    return Schedule(strided(lengths, lengths, state.draws.steps))


def _burn_in_share(length: int, steps: int) -> float:
    """Use half the steps as burn-in, if the other half can still resample every position."""
    return 0.5 if steps - round(steps / 2) >= length else 0.0


METHOD = MethodSpec(
    Planned(left_to_right),
    steps=lambda length: length,
    burn_in_share=_burn_in_share,
    fewest=lambda length: length,
)
