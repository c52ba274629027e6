"""Ancestral sampling: each position is sampled once, conditioned on those sampled before it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule
from bertgan.domain.sampling.state import MethodSpec, State, chosen_sites
from bertgan.ports.text import Ints


def ranked_schedule(order: Callable[[State, Ints, Ints], Ints], state: State) -> Schedule:
    """Schedule each free position at step ``rank % steps``, where ``order`` gives the ranks."""
    lengths = state.free.sum(1, keepdims=True)
    places = np.arange(lengths.max())[None]
    steps = min(state.draws.steps, lengths.max())
    step_of = np.where(places < lengths, order(state, places, lengths) % steps, -1)
    chosen = [chosen_sites(step_of == step) for step in range(steps)]
    schedule = np.full((len(lengths), steps, max(each.shape[1] for each in chosen)), -1)
    for step, each in enumerate(chosen):
        schedule[:, step, : each.shape[1]] = np.where(each < 0, -1, 1 + each)
    return Schedule(schedule)


def random_ranks(state: State, places: Ints, lengths: Ints) -> Ints:
    """Rank the positions in a random order, as masked diffusion models do."""
    return np.where(places < lengths, state.uniform("order", places), 2).argsort(1).argsort(1)


def lane_ranks(state: State, places: Ints, lengths: Ints) -> Ints:
    """Split a row into blocks (lanes) of ``steps`` positions, and rank each from right to left.

    All lanes are sampled in parallel. A token then usually sees its right neighbour, and is never
    sampled in the same step as a nearby token.
    """
    ranks: Ints = (-1 - places) % np.minimum(lengths, state.draws.steps)
    return ranks


METHOD = MethodSpec(
    Planned(partial(ranked_schedule, random_ranks)), steps=lambda length: length, once=True
)
LANES = MethodSpec(Planned(partial(ranked_schedule, lane_ranks)), steps=lambda length: 6, once=True)
