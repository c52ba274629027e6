"""Sampling every position in parallel in each forward pass (Wang and Cho, 2019)."""

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import MethodSpec, State


def all_at_once(state: State) -> Schedule:
    """Resample every position at each step, from a pass that sees the old tokens unmasked."""
    lengths = state.free.sum(1)
    return Schedule(strided(np.ones_like(lengths), lengths, state.draws.steps), masking=False)


METHOD = MethodSpec(Planned(all_at_once), steps=lambda length: 10, burn_in_share=lambda *_: 0.5)
