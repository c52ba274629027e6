"""A pool of whole samples, so that a discriminator sees the text that users will get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bertgan.domain.batching import pad
from bertgan.domain.noise import Stream
from bertgan.domain.plans import LAST_STRIDE
from bertgan.domain.sampling import Drawer
from bertgan.ports import Batch, Floats, Ints


@dataclass
class Pool:
    """Every real sentence has a sample of its own length, which it shares with a few others.

    An input is that sample with the sites of one pass of the last sweep masked again, so filling
    it is the last pass of a sampler. Each use of a sample masks other sites.
    """

    drawer: Drawer
    #: The real batch of each step.
    batches: Sequence[Batch]
    #: The pool is drawn anew, from the current weights, after this many steps.
    steps: int
    #: The most real sentences that share a sample.
    uses: int
    mask: int
    stream: Stream
    _first: int = -1
    _ids: Ints = field(default_factory=lambda: np.zeros((0, 0), int))

    def inputs(self, step: int) -> Batch:
        """For a step, counted from 1. They have the shape and lengths of its real batch."""
        first = (step - 1) // self.steps * self.steps
        batches = self.batches[first : first + self.steps]
        lengths, samples, uses = _share(np.concatenate([b.lengths for b in batches]), self.uses)
        stream = self.stream.split(str(first))
        if first != self._first:
            drawn = self.drawer(stream, np.arange(len(lengths)), lengths - 2, lambda share: None)
            self._first, self._ids = first, pad(drawn).ids
        real, start = self.batches[step - 1], sum(len(b.ids) for b in batches[: step - 1 - first])
        mine = slice(start, start + len(real.ids))
        sites, inner = np.arange(real.ids.shape[1]), real.lengths[:, None] - 2
        turns = (LAST_STRIDE * stream.split("turns").uniform(samples[mine])).astype(int) + uses[
            mine
        ]
        masked = (sites - 1 - turns[:, None]) % np.minimum(inner, LAST_STRIDE) == 0
        masked &= (sites >= 1) & (sites <= inner)
        ids = self._ids[samples[mine], : len(sites)]
        return Batch(np.where(masked, self.mask, ids), real.lengths)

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
