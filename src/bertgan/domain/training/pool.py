"""A pool of fully sampled texts, so that a discriminator sees the kind of text that users get."""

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
    """Pairs each real sentence with a sample of the same length. A few sentences share a sample.

    The generator's input is that sample with every ``LAST_STRIDE``-th token masked again, so
    filling it is like the last step of the sampler ``sweep``. Each use of a sample masks other
    positions.
    """

    runner: Runner
    #: ``batches(first, stop)`` returns the real batches of steps ``first`` to ``stop - 1``, counted
    #: from 0.
    batches: Callable[[int, int], Sequence[Batch]]
    #: The pool is sampled again, from the current weights, after this many steps.
    steps: int
    #: The most real sentences that share a sample.
    uses: int
    _first: int = -1
    _ids: Ints = field(default_factory=lambda: np.zeros((0, 0), int))

    def inputs(self, real: Batch, step: Step) -> Batch:
        """Return a step's generator inputs, with the shape and lengths of its real batch."""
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
        offsets = (LAST_STRIDE * stream.split("turns").uniform(samples)).astype(int) + uses
        masked = (sites - FIRST - offsets[:, None]) % np.minimum(inner, LAST_STRIDE) == 0
        masked &= in_text(real)
        ids = self._ids[samples, : len(sites)]
        return Batch(np.where(masked, step.vocabulary.mask, ids), real.lengths)

    def state(self) -> dict[str, Floats]:
        return {"first": np.array(self._first, float), "ids": self._ids.astype(float)}

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._first, self._ids = int(state["first"]), state["ids"].astype(int)


def _share(lengths: Ints, uses: int) -> tuple[Ints, Ints, Ints]:
    """Assign each sentence to a sample of its length, with at most ``uses`` sentences to a sample.

    Return the samples' lengths, each sentence's sample, and its index among that sample's
    sentences.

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
