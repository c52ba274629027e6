"""Sequential Monte Carlo steering, with several particles for each row (Singhal et al., 2025)."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.sampling.run import Scorer, drawn_rows
from bertgan.domain.sampling.state import Method, Models, State
from bertgan.ports.sampler import Chains, Plan
from bertgan.ports.text import Batch, Floats, Ints


@dataclass(frozen=True)
class BatchedModels(Models):
    """Runs a plan one batch of rows at a time, since a text's particles may fill many batches."""

    batches: AdaptiveBatchSize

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
    """Runs a method on ``count`` particles (copies) of each row, and resamples after each step.

    A particle's weight is ``exp(new − old score)``, so the weights along its ancestry multiply to
    ``exp(score)`` of its final text. A row that still has a mask is not scored.
    """

    method: Method
    score: Scorer
    count: int

    def step(self, state: State, models: Models) -> State:
        particles, old = state.memory or self._initial_particles(state)
        particles = self.method.step(particles, models)
        new = old.copy()
        if rows := np.flatnonzero(particles.complete).tolist():
            numbered = replace(particles, numbers=state.numbers.repeat(self.count, 0))
            # Clipping −∞ to a finite floor keeps new − old from being NaN.
            new[rows] = self.score(drawn_rows(numbered, rows)).clip(-1e30)
        parents = self._parents(state, new - old)
        particles = replace(
            particles, ids=particles.ids[parents], log_probs=particles.log_probs[parents]
        )
        kept = self._survivors(state)
        return replace(
            state,
            ids=particles.ids[kept],
            log_probs=particles.log_probs[kept],
            step=particles.step,
            memory=(particles, new[parents]),
        )

    def _initial_particles(self, state: State) -> tuple[State, Floats]:
        rows, copy = np.divmod(np.arange(len(state.ids) * self.count), self.count)
        names = "ids", "log_probs", "lengths", "kinds"
        arrays = {name: getattr(state, name)[rows] for name in names}
        numbers = np.column_stack([state.numbers[rows], copy])
        return replace(state, numbers=numbers, **arrays), np.zeros(len(rows))

    def _parents(self, state: State, log_weights: Floats) -> Ints:
        """Pick parents by systematic resampling, which keeps equal-weight particles unchanged."""
        log_weights = log_weights.reshape(-1, self.count)
        totals = np.exp(log_weights - log_weights.max(1, keepdims=True)).cumsum(1)
        thresholds = state.uniform("particles", state.step)[:, None] + np.arange(self.count)
        below = totals[:, None] / totals[:, None, -1:] < thresholds[..., None] / self.count
        parents: Ints = below.sum(2) + self.count * np.arange(len(log_weights))[:, None]
        return parents.ravel()

    def _survivors(self, state: State) -> Ints:
        """Return the index of one random particle of each row."""
        copy = (self.count * state.uniform("survivor", state.step)).astype(int)
        kept: Ints = self.count * np.arange(len(copy)) + copy.clip(max=self.count - 1)
        return kept
