"""Ancestral sampling in a few passes, which keeps the sites of one pass apart."""

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import Named, State


def lanes(state: State) -> Schedule:
    """A row is cut into lanes as long as there are steps, and each is written from right to left.

    A token then usually sees its right neighbour, and is never drawn along with a near one.
    """
    lengths = state.free.sum(1)
    strides = np.minimum(lengths, state.draws.steps)
    places = strided(strides, lengths, strides.max(), hops=-1, first=-1)
    unfinished = np.arange(strides.max())[:, None] < strides[:, None, None]
    return Schedule(np.where(unfinished, places, -1))


METHOD = Named(Planned(lanes), steps=lambda length: 6, burn_in_share=lambda *_: 0.0)
