"""Running a sampling method on batches of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.state import DrawOptions, Method, Models, Row, State, first_state
from bertgan.domain.sampling.sweep import make_draft
from bertgan.domain.text.given import Given
from bertgan.errors import BertganError
from bertgan.ports.text import Floats

#: A progress callback, which takes the fraction of the work that is done, from 0 to 1.
ProgressCallback = Callable[[float], None]


@dataclass(frozen=True)
class SampledRow:
    """A row after sampling."""

    #: The token ids, including the start and end tokens.
    ids: list[int]
    #: Each token's log-probability when it was last sampled, or 0 at a fixed position.
    log_probs: Floats = field(compare=False)
    #: The ``Row.numbers`` of the row that was sampled.
    numbers: tuple[int, ...] = ()
    #: The required phrases that were placed in the row, keyed by their positions.
    given: Given = field(default_factory=dict)


#: A function that returns each sample's log-weight, for steering.
Scorer = Callable[[Sequence[SampledRow]], Floats]


def drawn_rows(state: State, rows: list[int] | slice = slice(None)) -> list[SampledRow]:
    """Return the given ``rows`` of a batch, or by default all its rows, without their padding."""
    fields = state.ids, state.log_probs, state.lengths, state.numbers
    return [
        SampledRow(ids[:end].tolist(), log_probs[:end], tuple(numbers.tolist()))
        for ids, log_probs, end, numbers in zip(*(each[rows] for each in fields), strict=True)
    ]


class RowSampler(Protocol):
    """A :class:`Runner`, or a wrapper that adds steering or constraints to one."""

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: ProgressCallback | None = None
    ) -> list[SampledRow]:
        """Sample the free positions of each row, and return the rows in the same order."""


@dataclass(frozen=True)
class Runner:
    """Runs a method on any number of rows, batched by length to reduce padding."""

    method: Method
    draws: DrawOptions
    models: Models
    batches: AdaptiveBatchSize

    def __call__(
        self,
        rows: Sequence[Row],
        stream: Stream,
        advance: ProgressCallback | None = None,
        width: int = 0,
    ) -> list[SampledRow]:
        """Sample the rows, and return them in order. Batches are padded to at least ``width``."""
        done = 0

        def batch(part: list[Row]) -> list[SampledRow]:
            nonlocal done
            state = first_state(part, stream, self.draws, width)
            if self.draws.opening is not None:
                state = make_draft(state, self.models)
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
