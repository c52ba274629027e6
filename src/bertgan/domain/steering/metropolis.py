"""Metropolis-Hastings with the masked model's proposals (Mireshghallah et al., 2022)."""

from dataclasses import dataclass, field, replace

import numpy as np

from bertgan.domain.noise import fold, unit_interval
from bertgan.domain.sampling.run import Scorer, drawn_rows
from bertgan.domain.sampling.state import Models, State
from bertgan.errors import BertganError
from bertgan.ports import Bools, Floats, Plan

# Token ids key a draw's noise, and none is negative.
_ACCEPTANCE = np.array([-1], np.int32)


@dataclass(frozen=True)
class Metropolis(Models):
    """Makes each step of any method a proposal, kept with the chance ``exp(new − old score)``.

    The model's own probabilities cancel from the ratio, if a step is a Gibbs step of some joint
    distribution. BERT's conditionals only approximate one, but correcting for that (Goyal et al.,
    2022) would cost a pass for each token at each step. A row that still has a mask is not scored.
    """

    score: Scorer
    #: The score of each row as it stands, by its numbers and ids.
    _known: dict[tuple[bytes, bytes], float] = field(default_factory=dict)

    def run(self, state: State, plan: Plan, first: int, stop: int) -> State:
        for step in range(first, stop):
            if step == plan.steps - 1 and not state.whole.any():
                raise BertganError(
                    "With one candidate, a guide steers only once a text has no mask left, and "
                    "these steps are too few for that. Take more steps, or more candidates."
                )
            proposed = super().run(state, plan, step, step + 1)
            [phase] = plan.between(step, step + 1)
            judged = state.whole & (proposed.ids != state.ids).any(1)
            old, new = self._scores(state, judged), self._scores(proposed, judged)
            chances = unit_interval(fold(phase.keys[:, 0, 0], _ACCEPTANCE))
            # Two impossible texts tie, so that a chain can leave them.
            kept = (new >= old + np.log(chances))[:, None]
            state = replace(
                state,
                ids=np.where(kept, proposed.ids, state.ids),
                log_probs=np.where(kept, proposed.log_probs, state.log_probs),
            )
            for key in self._known.keys() - set(_keys(state)):
                del self._known[key]
        return state

    def _scores(self, state: State, wanted: Bools) -> Floats:
        """0 for the rows that are not wanted."""
        keys = _keys(state)
        if new := [row for row in np.flatnonzero(wanted).tolist() if keys[row] not in self._known]:
            found = self.score(drawn_rows(state, new))
            self._known.update(zip((keys[row] for row in new), found.tolist(), strict=True))
        return np.where(wanted, [self._known.get(key, 0.0) for key in keys], 0.0)


def _keys(state: State) -> list[tuple[bytes, bytes]]:
    return [(a.tobytes(), b.tobytes()) for a, b in zip(state.numbers, state.ids, strict=True)]
