"""Ancestral sampling: each site is drawn once, given those drawn before it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule
from bertgan.domain.sampling.state import Named, State, listed_sites
from bertgan.ports import Ints


def in_turns(order: Callable[[State, Ints, Ints], Ints], state: State) -> Schedule:
    """``order`` ranks each row's sites. With fewer steps than sites, the ranks are dealt round."""
    lengths = state.free.sum(1, keepdims=True)
    places, steps = np.arange(lengths.max())[None], min(state.draws.steps, lengths.max())
    turns = np.where(places < lengths, order(state, places, lengths) % steps, -1)
    chosen = [listed_sites(turns == step) for step in range(steps)]
    dealt = np.full((len(lengths), steps, max(each.shape[1] for each in chosen)), -1)
    for step, each in enumerate(chosen):
        dealt[:, step, : each.shape[1]] = np.where(each < 0, -1, 1 + each)
    return Schedule(dealt)


def shuffled(state: State, places: Ints, lengths: Ints) -> Ints:
    """A random order, as masked diffusion models take."""
    return np.where(places < lengths, state.uniform("order", places), 2).argsort(1).argsort(1)


def in_lanes(state: State, places: Ints, lengths: Ints) -> Ints:
    """A row is cut into lanes as long as there are steps, and each is written from right to left.

    A token then usually sees its right neighbour, and is never drawn along with a near one.
    """
    ranks: Ints = (-1 - places) % np.minimum(lengths, state.draws.steps)
    return ranks


METHOD = Named(Planned(partial(in_turns, shuffled)), steps=lambda length: length, once=True)
LANES = Named(Planned(partial(in_turns, in_lanes)), steps=lambda length: 6, once=True)
