"""Blocked Gibbs sampling, which resamples several distant positions in each step.

Each step resamples positions that are one *stride* apart, and a *sweep* of such steps covers them
all. The chain mixes fastest at small strides, and a last sweep with a large stride gives each token
the most context.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule, strided
from bertgan.domain.sampling.state import MethodSpec, Models, State

#: A stage is (stride, number of steps, factor on the temperature).
Stage = tuple[int, int, float]
#: The distance between the positions of one step, in the last sweep.
LAST_STRIDE = 8
#: The number of steps in a draft: two sweeps of stride 4, which one call of ``Planned.step`` runs.
DRAFT_STEPS = 8
# _HOPS[stride] is how far the positions shift at each step. They land about midway between the
# previous step's positions.
_HOPS = np.array([1, 1, 1, 1, 1, 2, 1, 3, 3])


def sweep(stages: Callable[[int], list[Stage]], state: State) -> Schedule:
    """Return the schedule that runs each of ``stages(total steps)`` in turn."""
    lengths = state.free.sum(1)
    parts = []
    temperature_scales = []
    for stride, steps, factor in stages(state.draws.steps):
        strides = np.minimum(lengths, stride)
        parts.append(strided(strides, lengths, steps, _HOPS[strides], first=-1))
        temperature_scales += [factor] * steps
    most = max(part.shape[2] for part in parts)
    padded = [
        np.pad(p, [(0, 0), (0, 0), (0, most - p.shape[2])], constant_values=-1) for p in parts
    ]
    return Schedule(np.concatenate(padded, 1), np.array(temperature_scales))


def stages_from_masks(steps: int) -> list[Stage]:
    """Return the stages for sampling that starts from masks.

    Given only masks, BERT favours punctuation, so the first sweep has a higher temperature.

    >>> stages_from_masks(50)
    [(5, 5, 1.25), (4, 12, 1), (5, 25, 1), (8, 8, 0.98)]
    """
    if (middle := steps - 5 - LAST_STRIDE) < 5:
        return [(min(5, steps), steps, 1)]
    stride_4_steps = 4 * (middle // 12)
    return [
        (5, 5, 1.25),
        (4, stride_4_steps, 1),
        (5, middle - stride_4_steps, 1),
        (LAST_STRIDE, LAST_STRIDE, 0.98),
    ]


def stages_from_words(steps: int) -> list[Stage]:
    """Return the stages for sampling that starts from random words.

    Sweeps at a low temperature make the words cohere, and a last, warmer one restores variety.

    >>> stages_from_words(25)
    [(4, 12, 0.9), (5, 5, 0.9), (8, 8, 1.02)]
    """
    if (stride_4_steps := steps - 5 - LAST_STRIDE) < 4:
        return [(min(4, steps), steps, 0.9)]
    return [(4, stride_4_steps, 0.9), (5, 5, 0.9), (LAST_STRIDE, LAST_STRIDE, 1.02)]


def fill_with_random_words(state: State) -> State:
    """Put a random word at each free position. The first steps resample them all."""
    draws = state.draws
    words = draws.allowed if draws.words is None else draws.words & draws.allowed
    choices = np.flatnonzero(words if words.any() else draws.allowed)
    chances = state.uniform("words", np.arange(state.ids.shape[1])[None])
    drawn = choices[(chances * len(choices)).astype(int)]
    return replace(state, ids=np.where(state.free, drawn, state.ids))


def make_draft(state: State, models: Models) -> State:
    """Replace the masks by a quickly sampled text, for another method to start from."""
    draws = replace(state.draws, words=state.draws.opening, steps=DRAFT_STEPS, burn_in_share=0)
    start = replace(state, draws=draws, stream=state.stream.split("draft"))
    draft = SHORT.method.step(start, Models(models.masked))
    return replace(state, ids=draft.ids, log_probs=draft.log_probs)


METHOD = MethodSpec(
    Planned(partial(sweep, stages_from_masks)),
    steps=lambda length: 50,
    burn_in_share=lambda *_: 0.1,
    chain=True,
)
# This method is not marked as a chain, because steering each step would favour keeping the random
# words that it starts from.
SHORT = MethodSpec(
    Planned(partial(sweep, stages_from_words), start=fill_with_random_words),
    steps=lambda length: 25,
)
