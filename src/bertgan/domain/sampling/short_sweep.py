"""A sweep that starts from random words, and needs half the passes.

Given only masks, BERT favours punctuation, so ``sweep`` spends its first passes at a high
temperature. Random words make the samples varied at the cost of no pass.
"""

from dataclasses import replace

import numpy as np

from bertgan.domain.sampling.plans import Planned, Schedule
from bertgan.domain.sampling.state import Models, Named, State
from bertgan.domain.sampling.sweep import LAST_STRIDE, Stage, in_stages

#: Two sweeps, which fit in one slice of a plan.
DRAFT_STEPS = 8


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
    draft = METHOD.method.step(start, Models(models.masked))
    return replace(state, ids=draft.ids, log_probs=draft.log_probs)


def short_sweep(state: State) -> Schedule:
    """Cool sweeps make the words cohere, and a last, warmer one restores their variety."""
    return in_stages(state, _stages(state.draws.steps))


def _stages(steps: int) -> list[Stage]:
    """The first stage takes whatever steps the other two leave.

    >>> _stages(25)
    [(4, 12, 0.9), (5, 5, 0.9), (8, 8, 1.02)]
    """
    if (close := steps - 5 - LAST_STRIDE) < 4:
        return [(min(4, steps), steps, 0.9)]
    return [(4, close, 0.9), (5, 5, 0.9), (LAST_STRIDE, LAST_STRIDE, 1.02)]


METHOD = Named(
    Planned(short_sweep, start=scattered), steps=lambda length: 25, burn_in_share=lambda *_: 0.0
)
