"""Random-scan Gibbs sampling (Wang and Cho, 2019)."""

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule
from bertgan.domain.sampling.state import MethodSpec, State


def gibbs(state: State) -> Schedule:
    """Resample one position at each step, picked uniformly and independently for each row."""
    picks = state.uniform("sites", np.arange(state.draws.steps)[None, :, None])
    return Schedule(1 + (picks * state.free.sum(1)[:, None, None]).astype(np.int64))


# The default is 12.5 steps per token, which gives 500 steps for 40 tokens.
METHOD = MethodSpec(
    Planned(gibbs),
    steps=lambda length: round(12.5 * length),
    burn_in_share=lambda *_: 0.5,
    chain=True,
)
