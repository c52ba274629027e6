"""Gibbs sampling of several distant sites at a time."""

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import Named, State

#: A stride, the number of steps that keep to it, and their factor on the temperature.
Stage = tuple[int, int, float]
#: The distance between the sites of one pass, in the last sweep.
LAST_STRIDE = 8
# By stride, how far its sites move at each step: to near the middle of the gaps just left.
_HOPS = np.array([1, 1, 1, 1, 1, 2, 1, 3, 3])


def sweep(state: State) -> Schedule:
    """Each step redraws evenly spaced sites, and a sweep of such steps covers them all.

    A hot first sweep seeds varied words. Close strides then mix fast, and a last, wide sweep
    gives each token the most context.
    """
    return in_stages(state, _stages(state.draws.steps))


def in_stages(state: State, stages: list[Stage]) -> Schedule:
    lengths, parts, heat = state.free.sum(1), [], []
    for stride, steps, factor in stages:
        strides = np.minimum(lengths, stride)
        parts.append(strided(strides, lengths, steps, _HOPS[strides], first=-1))
        heat += [factor] * steps
    most = max(part.shape[2] for part in parts)
    padded = [
        np.pad(p, [(0, 0), (0, 0), (0, most - p.shape[2])], constant_values=-1) for p in parts
    ]
    return Schedule(np.concatenate(padded, 1), np.array(heat))


def _stages(steps: int) -> list[Stage]:
    """The two middle stages take whatever steps the first and the last leave.

    >>> _stages(50)
    [(5, 5, 1.25), (4, 12, 1), (5, 25, 1), (8, 8, 0.98)]
    """
    if (middle := steps - 5 - LAST_STRIDE) < 5:
        return [(min(5, steps), steps, 1)]
    close = 4 * (middle // 12)
    return [(5, 5, 1.25), (4, close, 1), (5, middle - close, 1), (LAST_STRIDE, LAST_STRIDE, 0.98)]


METHOD = Named(Planned(sweep), steps=lambda length: 50, burn_in_share=lambda *_: 0.1)
