"""The one way to run a sampling method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bertgan.domain.asking import by_length
from bertgan.domain.halving import Halving
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.state import Draws, Method, Models, Row, State, first_state
from bertgan.domain.sampling.sweep import drafted
from bertgan.domain.text.given import Given
from bertgan.errors import BertganError
from bertgan.ports import Floats

#: Is called with the share of some work that is done, from 0 to 1.
Advance = Callable[[float], None]


@dataclass(frozen=True)
class Drawn:
    """A row, once its method has run."""

    #: With the start and end tokens.
    ids: list[int]
    #: Of each token when it was last drawn; 0 at a fixed site.
    log_probs: Floats = field(compare=False)
    #: Those of its row.
    numbers: tuple[int, ...] = ()
    #: The words that it was made to include.
    given: Given = field(default_factory=dict)


#: Gives the logarithms of some samples' weights, to steer by.
Scorer = Callable[[Sequence[Drawn]], Floats]


def drawn_rows(state: State, rows: list[int] | slice = slice(None)) -> list[Drawn]:
    """Some rows of a batch, or all, without their padding."""
    fields = state.ids, state.log_probs, state.lengths, state.numbers
    return [
        Drawn(ids[:end].tolist(), log_probs[:end], tuple(numbers.tolist()))
        for ids, log_probs, end, numbers in zip(*(each[rows] for each in fields), strict=True)
    ]


class Drawer(Protocol):
    """A :class:`Runner`, or something that steers one."""

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        """The rows with their free sites drawn, in their order."""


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
        done = 0

        def batch(part: list[Row]) -> list[Drawn]:
            nonlocal done
            state = first_state(part, stream, self.draws, width)
            if self.draws.opening is not None:
                state = drafted(state, self.models)
            while state.step < self.draws.steps:
                state = self._step(state)
                if advance:
                    advance((done + len(part) * min(1, state.step / self.draws.steps)) / len(rows))
            done += len(part)
            return drawn_rows(state)

        return by_length(self.batches, batch, rows, lambda row: len(row.ids))

    def _step(self, state: State) -> State:
        after = self.method.step(state, self.models)
        if not isinstance(after, State) or after.step <= state.step:
            raise BertganError(
                f"{type(self.method).__name__}.step must return the next state, such as "
                "models.redraw(state, chosen) or state.finish()."
            )
        return after
