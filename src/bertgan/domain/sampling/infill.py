"""Gibbs sampling of a text's gaps, in which a site takes only tokens that fit its spacing."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.sampling.plans import strided
from bertgan.domain.sampling.state import Models, State, listed_sites
from bertgan.ports import Bools, Spelling

#: How often each site is drawn. Only the first draws see other gaps as masks.
SWEEPS = 4
#: The distance between the free sites that one pass draws.
STRIDE = 5
#: The kinds of site: for a token that begins a word, one that goes on a word, or either.
WORD, PIECE, ANY = range(3)


@dataclass(frozen=True)
class Infill:
    """A step is one sweep over the free sites, a kind at a time."""

    spelling: Spelling

    def step(self, state: State, models: Models) -> State:
        # A lone site is drawn once, since nothing around it changes.
        changing = state.free.sum(1, keepdims=True) > min(state.step, 1)
        for kind in WORD, PIECE, ANY:
            if (chosen := (state.kinds == kind) & changing).any():
                counts, rows = chosen.sum(1), np.arange(len(chosen))[:, None, None]
                places = strided(np.full(len(counts), STRIDE), counts, min(STRIDE, counts.max()))
                sites = np.where(places > 0, listed_sites(chosen)[rows, places.clip(1) - 1], -1)
                keys = state.keys("tokens", state.step, sites)
                plan = state.plan(state.phase(sites, keys, state.draws.cut))
                plan = replace(plan, allowed=self.fitting(plan.allowed, kind))
                state = models.run(state, plan, 0, plan.steps)
        return replace(state, step=state.step + 1)

    def fitting(self, allowed: Bools, kind: int) -> Bools:
        """Returns the allowed tokens that suit a kind of site."""
        visible = allowed & self.spelling.visible
        if kind == WORD:
            return visible & self.spelling.after_space
        pieces = visible & ~self.spelling.after_space
        return pieces if kind == PIECE and pieces.any() else visible
