"""Metropolis-Hastings with the masked model's proposals (Mireshghallah et al., 2022)."""

from dataclasses import dataclass, field, replace

import numpy as np

from bertgan.domain.noise import fold, unit_interval
from bertgan.domain.sampling.run import Scorer, drawn_rows
from bertgan.domain.sampling.state import Models, State
from bertgan.errors import BertganError
from bertgan.ports.sampler import Plan
from bertgan.ports.text import Bools, Floats

# This number keys the acceptance draw. Token ids key the Gumbel noise, so −1 cannot collide.
_ACCEPTANCE = np.array([-1], np.int32)


@dataclass(frozen=True)
class Metropolis(Models):
    """Treats each step of a method as a proposal, accepted with probability ``exp(new − old)``.

    ``new`` and ``old`` are the scores of the proposed and the current text. The model's own
    probabilities cancel from the ratio, if a step is a Gibbs step of some joint distribution.
    BERT's conditionals only approximate one, but correcting for that (Goyal et al., 2022) would
    cost a pass for each token at each step. A row that still has a mask is not scored.
    """

    score: Scorer
    #: The current score of each row, keyed by its numbers and its token ids.
    _cache: dict[tuple[bytes, bytes], float] = field(default_factory=dict)

    def run(self, state: State, plan: Plan, first: int, stop: int) -> State:
        for step in range(first, stop):
            if step == plan.steps - 1 and not state.complete.any():
                raise BertganError(
                    "With one candidate, a guide steers only once a text has no mask left, and "
                    "these steps are too few for that. Take more steps, or more candidates."
                )
            proposed = super().run(state, plan, step, step + 1)
            [phase] = plan.between(step, step + 1)
            to_score = state.complete & (proposed.ids != state.ids).any(1)
            old, new = self._scores(state, to_score), self._scores(proposed, to_score)
            chances = unit_interval(fold(phase.keys[:, 0, 0], _ACCEPTANCE))
            # If both scores are −∞ the proposal is accepted, so that a chain can leave such texts.
            accepted = (new >= old + np.log(chances))[:, None]
            state = replace(
                state,
                ids=np.where(accepted, proposed.ids, state.ids),
                log_probs=np.where(accepted, proposed.log_probs, state.log_probs),
            )
            for key in self._cache.keys() - set(_keys(state)):
                del self._cache[key]
        return state

    def _scores(self, state: State, wanted: Bools) -> Floats:
        """Return the scores of the ``wanted`` rows, and 0 for the other rows."""
        keys = _keys(state)
        if new := [row for row in np.flatnonzero(wanted).tolist() if keys[row] not in self._cache]:
            found = self.score(drawn_rows(state, new))
            self._cache.update(zip((keys[row] for row in new), found.tolist(), strict=True))
        return np.where(wanted, [self._cache.get(key, 0.0) for key in keys], 0.0)


def _keys(state: State) -> list[tuple[bytes, bytes]]:
    return [(a.tobytes(), b.tobytes()) for a, b in zip(state.numbers, state.ids, strict=True)]
