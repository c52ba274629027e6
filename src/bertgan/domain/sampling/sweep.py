"""Gibbs sampling of several distant sites at a time.

Each step redraws evenly spaced sites, and a sweep of such steps covers them all. Close strides mix
fast, and a last, wide sweep gives each token the most context.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import Models, Named, State

#: A stride, the number of steps that keep to it, and their factor on the temperature.
Stage = tuple[int, int, float]
#: The distance between the sites of one pass, in the last sweep.
LAST_STRIDE = 8
#: Two sweeps, which fit in one slice of a plan.
DRAFT_STEPS = 8
# By stride, how far its sites move at each step: to near the middle of the gaps just left.
_HOPS = np.array([1, 1, 1, 1, 1, 2, 1, 3, 3])


def sweep(stages: Callable[[int], list[Stage]], state: State) -> Schedule:
    lengths, parts, heat = state.free.sum(1), [], []
    for stride, steps, factor in stages(state.draws.steps):
        strides = np.minimum(lengths, stride)
        parts.append(strided(strides, lengths, steps, _HOPS[strides], first=-1))
        heat += [factor] * steps
    most = max(part.shape[2] for part in parts)
    padded = [
        np.pad(p, [(0, 0), (0, 0), (0, most - p.shape[2])], constant_values=-1) for p in parts
    ]
    return Schedule(np.concatenate(padded, 1), np.array(heat))


def from_masks(steps: int) -> list[Stage]:
    """Given only masks, BERT favours punctuation, so a hot first sweep seeds varied words.

    >>> from_masks(50)
    [(5, 5, 1.25), (4, 12, 1), (5, 25, 1), (8, 8, 0.98)]
    """
    if (middle := steps - 5 - LAST_STRIDE) < 5:
        return [(min(5, steps), steps, 1)]
    close = 4 * (middle // 12)
    return [(5, 5, 1.25), (4, close, 1), (5, middle - close, 1), (LAST_STRIDE, LAST_STRIDE, 0.98)]


def from_words(steps: int) -> list[Stage]:
    """Cool sweeps make random words cohere, and a last, warmer one restores their variety.

    >>> from_words(25)
    [(4, 12, 0.9), (5, 5, 0.9), (8, 8, 1.02)]
    """
    if (close := steps - 5 - LAST_STRIDE) < 4:
        return [(min(4, steps), steps, 0.9)]
    return [(4, close, 0.9), (5, 5, 0.9), (LAST_STRIDE, LAST_STRIDE, 1.02)]


def scattered(state: State) -> State:
    """A random word at each free site. The first steps redraw them all."""
    draws = state.draws
    words = draws.allowed if draws.words is None else draws.words & draws.allowed
    choices = np.flatnonzero(words if words.any() else draws.allowed)
    chances = state.uniform("words", np.arange(state.ids.shape[1])[None])
    drawn = choices[(chances * len(choices)).astype(int)]
    return replace(state, ids=np.where(state.free, drawn, state.ids))


def drafted(state: State, models: Models) -> State:
    """A rough text in place of the masks, for another method to start from."""
    draws = replace(state.draws, words=state.draws.opening, steps=DRAFT_STEPS, burn_in_share=0)
    start = replace(state, draws=draws, stream=state.stream.split("draft"))
    draft = SHORT.method.step(start, Models(models.masked))
    return replace(state, ids=draft.ids, log_probs=draft.log_probs)


METHOD = Named(
    Planned(partial(sweep, from_masks)),
    steps=lambda length: 50,
    burn_in_share=lambda *_: 0.1,
    chain=True,
)
# This is no chain to steer, since a guide would hold on to its random words.
SHORT = Named(Planned(partial(sweep, from_words), start=scattered), steps=lambda length: 25)
