"""Methods that fix every site beforehand, and so run on the device with no trip to the host."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.sampling.state import Models, State, listed_sites
from bertgan.ports import Floats, Ints, Plan


@dataclass(frozen=True)
class Schedule:
    """What each step redraws."""

    #: ``[rows, steps, places]``, with −1 for none. A row's free sites are its places 1, 2, 3...
    places: Ints
    #: ``[steps]``: a factor on the temperature.
    heat: Floats | float = 1
    #: Whether a step hides the tokens that it redraws.
    masking: bool = True


@dataclass(frozen=True)
class Planned:
    """A method that follows a fixed order. Its first step makes a plan, and each runs a slice."""

    order: Callable[[State], Schedule]
    #: The steps in a slice: few enough to show progress and to stop promptly.
    slice_steps: int = 10
    #: Puts ``draws.words`` in place of the masks, before the first step.
    start: Callable[[State], State] | None = None

    def step(self, state: State, models: Models) -> State:
        if self.start and not state.step:
            state = self.start(state)
        plan = state.memory or self.plan(state)
        stop = min(state.step + self.slice_steps, plan.steps)
        state = replace(models.run(state, plan, state.step, stop), step=stop, memory=plan)
        return state.finish() if stop == plan.steps else state

    def plan(self, state: State) -> Plan:
        schedule, draws = self.order(state), state.draws
        places, steps = schedule.places, np.arange(schedule.places.shape[1])
        keys = state.keys("tokens", steps[:, None], places)
        free = listed_sites(state.free)[np.arange(len(places))[:, None, None], places.clip(1) - 1]
        sites, heat = np.where(places > 0, free, -1), np.broadcast_to(schedule.heat, steps.shape)
        parts = (slice(draws.burn_in), None), (slice(draws.burn_in, None), draws.cut)
        plan = state.plan(*(state.phase(sites[:, p], keys[:, p], k, heat[p]) for p, k in parts))
        return plan if schedule.masking else replace(plan, mask=None)


def strided(strides: Ints, lengths: Ints, steps: int, hops: Ints | int = 1, first: int = 0) -> Ints:
    """``[rows, steps, places]``: evenly spaced places, which move on by ``hops`` at each step.

    >>> strided(np.array([2]), np.array([5]), steps=3)[0].tolist()
    [[1, 3, 5], [2, 4, -1], [1, 3, 5]]
    """
    stride, length = strides[:, None, None], lengths[:, None, None]
    offsets = first + np.reshape(hops, (-1, 1, 1)) * np.arange(steps)[:, None]
    places = 1 + offsets % stride + stride * np.arange(np.max(-(-lengths // strides)))
    return np.where(places <= length, places, -1)
