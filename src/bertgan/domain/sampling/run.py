"""The one way to run a sampling method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bertgan.domain.halving import Halving
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.state import Draws, Method, Models, Row, State, first_state
from bertgan.errors import BertganError
from bertgan.ports import Floats

#: Hears what share of some work is done.
Advance = Callable[[float], None]


@dataclass(frozen=True)
class Drawn:
    """A row, once its method has run."""

    #: With the start and end tokens.
    ids: list[int]
    #: Of each token when it was last drawn; 0 at a fixed site.
    log_probs: Floats = field(compare=False)


@dataclass(frozen=True)
class Runner:
    """Runs a method on any number of rows, with like lengths in a batch to spare padding."""

    method: Method
    draws: Draws
    models: Models
    batches: Halving

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None, width: int = 0
    ) -> list[Drawn]:
        """The rows, in their order. Every batch is padded to at least ``width``."""
        order = np.argsort([len(row.ids) for row in rows], kind="stable")

        def batch(part: slice) -> list[Drawn]:
            state = first_state([rows[n] for n in order[part]], stream, self.draws, width)
            while state.step < self.draws.steps:
                state = self._step(state)
                if advance:
                    share = min(1, state.step / self.draws.steps)
                    advance((part.start + share * len(state.ids)) / len(rows))
            ends = zip(state.ids, state.log_probs, state.lengths, strict=True)
            return [Drawn(ids[:end].tolist(), log_probs[:end]) for ids, log_probs, end in ends]

        drawn = self.batches.map(batch, len(rows))
        return [drawn[place] for place in np.argsort(order)]

    def _step(self, state: State) -> State:
        after = self.method.step(state, self.models)
        if not isinstance(after, State) or after.step <= state.step:
            raise BertganError(
                f"{type(self.method).__name__}.step must return the next state, such as "
                "models.redraw(state, chosen) or state.finish()."
            )
        return after
