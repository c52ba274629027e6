"""Methods whose positions are all known in advance, so they run without syncing with the host."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.sampling.state import Models, State, chosen_sites
from bertgan.ports.sampler import Plan
from bertgan.ports.text import Floats, Ints


@dataclass(frozen=True)
class Schedule:
    """The positions that each step resamples."""

    #: ``[rows, steps, places]``, padded with −1. Place ``k`` is a row's k-th free position, from 1.
    places: Ints
    #: ``[steps]``: the factor by which each step multiplies the temperature.
    temperature_scale: Floats | float = 1
    #: Whether a step masks the tokens that it resamples.
    masking: bool = True


@dataclass(frozen=True)
class Planned:
    """A method that follows a fixed schedule.

    The first call of ``step`` builds the whole ``Plan``, and each call runs the next slice of it.
    """

    order: Callable[[State], Schedule]
    #: The number of steps in a slice. It is small, to show progress and to stop promptly.
    slice_steps: int = 10
    #: An optional initialiser, which replaces the masks by ``draws.words`` before the first step.
    start: Callable[[State], State] | None = None

    def step(self, state: State, models: Models) -> State:
        if self.start and not state.step:
            state = self.start(state)
        plan = state.memory or self.plan(state)
        stop = min(state.step + self.slice_steps, plan.steps)
        state = replace(models.run(state, plan, state.step, stop), step=stop, memory=plan)
        return state.finish() if stop == plan.steps else state

    def plan(self, state: State) -> Plan:
        schedule = self.order(state)
        draws = state.draws
        places = schedule.places
        steps = np.arange(places.shape[1])
        keys = state.keys("tokens", steps[:, None], places)
        free = chosen_sites(state.free)[np.arange(len(places))[:, None, None], places.clip(1) - 1]
        sites = np.where(places > 0, free, -1)
        scale = np.broadcast_to(schedule.temperature_scale, steps.shape)
        # The burn-in steps ignore top-k and top-p.
        parts = (slice(draws.burn_in), None), (slice(draws.burn_in, None), draws.cut)
        plan = state.plan(*(state.phase(sites[:, p], keys[:, p], k, scale[p]) for p, k in parts))
        return plan if schedule.masking else replace(plan, mask=None)


def strided(strides: Ints, lengths: Ints, steps: int, hops: Ints | int = 1, first: int = 0) -> Ints:
    """Return ``[rows, steps, places]``: evenly spaced places that shift by ``hops`` each step.

    >>> strided(np.array([2]), np.array([5]), steps=3)[0].tolist()
    [[1, 3, 5], [2, 4, -1], [1, 3, 5]]
    """
    stride, length = strides[:, None, None], lengths[:, None, None]
    offsets = first + np.reshape(hops, (-1, 1, 1)) * np.arange(steps)[:, None]
    places = 1 + offsets % stride + stride * np.arange(np.max(-(-lengths // strides)))
    return np.where(places <= length, places, -1)
