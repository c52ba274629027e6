"""A pool of whole samples, so that a discriminator sees the text that users will get."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bertgan.domain.layout import FIRST, FRAME, in_text
from bertgan.domain.sampling.run import Runner
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.sampling.sweep import LAST_STRIDE
from bertgan.domain.text.batching import pad
from bertgan.domain.training.loop import Step
from bertgan.ports.text import Batch, Floats, Ints


@dataclass
class Pool:
    """Every real sentence has a sample of its own length, which it shares with a few others.

    An input is that sample with the sites of one pass of the last sweep masked again, so filling
    it is the last pass of a sampler. Each use of a sample masks other sites.
    """

    runner: Runner
    #: Gives the real batches from one step up to another, counted from 0.
    batches: Callable[[int, int], Sequence[Batch]]
    #: The pool is drawn anew, from the current weights, after this many steps.
    steps: int
    #: The most real sentences that share a sample.
    uses: int
    _first: int = -1
    _ids: Ints = field(default_factory=lambda: np.zeros((0, 0), int))

    def inputs(self, real: Batch, step: Step) -> Batch:
        """The generator's inputs for a step. They have the shape and lengths of its real batch."""
        first = (step.number - 1) // self.steps * self.steps
        batches = self.batches(first, min(first + self.steps, step.total))
        lengths, samples, uses = _share(np.concatenate([b.lengths for b in batches]), self.uses)
        stream = step.stream.split(f"pool/{first}")
        if first != self._first:
            rows = blank_rows(step.vocabulary, np.arange(len(lengths)), lengths - FRAME)
            self._ids = pad([drawn.ids for drawn in self.runner(rows, stream)]).ids
            self._first = first
        start = sum(len(batch.ids) for batch in batches[: step.number - 1 - first])
        samples, uses = (each[start : start + len(real.ids)] for each in (samples, uses))
        sites, inner = np.arange(real.ids.shape[1]), real.lengths[:, None] - FRAME
        turns = (LAST_STRIDE * stream.split("turns").uniform(samples)).astype(int) + uses
        masked = (sites - FIRST - turns[:, None]) % np.minimum(inner, LAST_STRIDE) == 0
        masked &= in_text(real)
        ids = self._ids[samples, : len(sites)]
        return Batch(np.where(masked, step.vocabulary.mask, ids), real.lengths)

    def state(self) -> dict[str, Floats]:
        return {"first": np.array(self._first, float), "ids": self._ids.astype(float)}

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._first, self._ids = int(state["first"]), state["ids"].astype(int)


def _share(lengths: Ints, uses: int) -> tuple[Ints, Ints, Ints]:
    """The samples' lengths; and for each sentence, its sample and which use of that it is.

    >>> [each.tolist() for each in _share(np.array([7, 5, 7, 7]), uses=2)]
    [[5, 7, 7], [1, 0, 2, 1], [0, 0, 0, 1]]
    """
    drawn: list[int] = []
    samples, use = np.zeros_like(lengths), np.zeros_like(lengths)
    for length in np.unique(lengths):
        [sentences] = np.nonzero(lengths == length)
        count = -(-len(sentences) // uses)
        use[sentences], places = np.divmod(np.arange(len(sentences)), count)
        samples[sentences] = len(drawn) + places
        drawn += [length] * count
    return np.array(drawn), samples, use
