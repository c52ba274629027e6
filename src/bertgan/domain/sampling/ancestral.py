"""Ancestral sampling in a random order, as masked diffusion models do."""

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule
from bertgan.domain.sampling.state import Named, State


def ancestral(state: State) -> Schedule:
    """Each site is drawn once, given those drawn before it.

    With fewer steps than sites, the sites are dealt out evenly among the steps.
    """
    lengths = state.free.sum(1, keepdims=True)
    ranks, steps = np.arange(lengths.max())[None], min(state.draws.steps, lengths.max())
    order = np.where(ranks < lengths, state.uniform("order", ranks), 2).argsort(1)
    shuffled = np.where(ranks < lengths, 1 + order, -1)
    # Step t takes the ranks t, t + steps, t + 2·steps...
    dealt = np.pad(shuffled, [(0, 0), (0, -ranks.size % steps)], constant_values=-1)
    return Schedule(dealt.reshape(len(lengths), -1, steps).swapaxes(1, 2))


METHOD = Named(Planned(ancestral), steps=lambda length: length, burn_in_share=lambda *_: 0.0)
