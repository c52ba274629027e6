"""Several chains for each row, resampled part-way (Singhal et al., 2025)."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.halving import Halving
from bertgan.domain.sampling.run import Scorer, drawn_rows
from bertgan.domain.sampling.state import Method, Models, State
from bertgan.ports import Batch, Chains, Floats, Ints, Plan


@dataclass(frozen=True)
class InBatches(Models):
    """Runs a plan on a batch of its rows at a time, since one text's copies may fill many."""

    batches: Halving

    def run(self, state: State, plan: Plan, first: int, stop: int) -> State:
        def run(rows: slice) -> list[tuple[Ints, Floats]]:
            start = Batch(plan.start.ids[rows], plan.start.lengths[rows])
            phases = (replace(p, sites=p.sites[rows], keys=p.keys[rows]) for p in plan.phases)
            part = replace(plan, start=start, phases=tuple(phases))
            after = self.masked.run(
                part, Chains(state.ids[rows], state.log_probs[rows]), first, stop
            )
            return list(zip(after.ids, after.log_probs, strict=True))

        ids, log_probs = map(np.array, zip(*self.batches.map(run, len(state.ids)), strict=True))
        return replace(state, ids=ids, log_probs=log_probs)


@dataclass(frozen=True)
class Particles:
    """Runs a method on copies of each row, and after each of its steps lets the best multiply.

    A copy's weight is ``exp(new − old score)``, so the weights along its line of descent multiply
    to ``exp(score)`` of its last text. A row that still has a mask is not scored.
    """

    method: Method
    score: Scorer
    count: int

    def step(self, state: State, models: Models) -> State:
        copies, old = state.memory or self._copied(state)
        copies = self.method.step(copies, models)
        new = old.copy()
        if rows := np.flatnonzero(copies.whole).tolist():
            numbered = replace(copies, numbers=state.numbers.repeat(self.count, 0))
            # A finite floor lets impossible texts tie.
            new[rows] = self.score(drawn_rows(numbered, rows)).clip(-1e30)
        parents = self._parents(state, new - old)
        copies = replace(copies, ids=copies.ids[parents], log_probs=copies.log_probs[parents])
        kept = self._survivors(state)
        return replace(
            state,
            ids=copies.ids[kept],
            log_probs=copies.log_probs[kept],
            step=copies.step,
            memory=(copies, new[parents]),
        )

    def _copied(self, state: State) -> tuple[State, Floats]:
        rows, copy = np.divmod(np.arange(len(state.ids) * self.count), self.count)
        names = "ids", "log_probs", "lengths", "kinds"
        arrays = {name: getattr(state, name)[rows] for name in names}
        numbers = np.column_stack([state.numbers[rows], copy])
        return replace(state, numbers=numbers, **arrays), np.zeros(len(rows))

    def _parents(self, state: State, gains: Floats) -> Ints:
        """Systematic resampling, which leaves copies of equal weight as they are."""
        gains = gains.reshape(-1, self.count)
        totals = np.exp(gains - gains.max(1, keepdims=True)).cumsum(1)
        marks = state.uniform("particles", state.step)[:, None] + np.arange(self.count)
        below = totals[:, None] / totals[:, None, -1:] < marks[..., None] / self.count
        parents: Ints = below.sum(2) + self.count * np.arange(len(gains))[:, None]
        return parents.ravel()

    def _survivors(self, state: State) -> Ints:
        """One copy of each row, at random."""
        copy = (self.count * state.uniform("survivor", state.step)).astype(int)
        kept: Ints = self.count * np.arange(len(copy)) + copy.clip(max=self.count - 1)
        return kept
