"""Gibbs sampling of a text's gaps, where a position allows only tokens that fit its spacing."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.sampling.plans import strided
from bertgan.domain.sampling.state import Models, State, chosen_sites
from bertgan.ports.text import Bools, Spelling

#: How many times each position is sampled. Only the first sweep sees other gaps as masks.
SWEEPS = 4
#: The distance between the free positions that one forward pass samples.
STRIDE = 5
#: The kinds of position: for a token that begins a word, one that continues a word, or either.
WORD, PIECE, ANY = range(3)


@dataclass(frozen=True)
class Infill:
    """A method whose step is one sweep over the free positions, one kind of position at a time."""

    spelling: Spelling

    def step(self, state: State, models: Models) -> State:
        # A row's only free position is sampled just once, since its context never changes.
        changing = state.free.sum(1, keepdims=True) > min(state.step, 1)
        for kind in WORD, PIECE, ANY:
            if (chosen := (state.kinds == kind) & changing).any():
                counts = chosen.sum(1)
                rows = np.arange(len(chosen))[:, None, None]
                places = strided(np.full(len(counts), STRIDE), counts, min(STRIDE, counts.max()))
                sites = np.where(places > 0, chosen_sites(chosen)[rows, places.clip(1) - 1], -1)
                keys = state.keys("tokens", state.step, sites)
                plan = state.plan(state.phase(sites, keys, state.draws.cut))
                plan = replace(plan, allowed=self.allowed_for_kind(plan.allowed, kind))
                state = models.run(state, plan, 0, plan.steps)
        return replace(state, step=state.step + 1)

    def allowed_for_kind(self, allowed: Bools, kind: int) -> Bools:
        visible = allowed & self.spelling.visible
        if kind == WORD:
            return visible & self.spelling.after_space
        pieces = visible & ~self.spelling.after_space
        return pieces if kind == PIECE and pieces.any() else visible
