"""What a sampling method sees and may do. It is a kernel: ``step(state, models) -> state``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bertgan.domain.layout import Layout, framed
from bertgan.domain.noise import Stream, unit_interval
from bertgan.domain.sampling.draw import bounded
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.ports import (
    Batch,
    Bools,
    Chains,
    Cut,
    Floats,
    Ints,
    Keys,
    Phase,
    Plan,
    Sampler,
    Vocabulary,
)

_FIXED = -1


@dataclass(frozen=True)
class Row:
    """One text's ids, with the mask token at each site that is free to be drawn."""

    ids: Sequence[int]
    #: For each free site, its kind: a number from 0 that only the method gives a meaning.
    free: Mapping[int, int]
    #: What the row's noise depends on, such as its number among the samples.
    numbers: tuple[int, ...]


def blank_rows(
    vocabulary: Vocabulary, numbers: Ints, lengths: Ints, prefix: Sequence[int] = ()
) -> list[Row]:
    """Rows of a start token, the prefix, ``length`` free sites and an end token."""
    return [
        Row(
            framed(vocabulary, [*prefix, *[vocabulary.mask] * length]),
            dict.fromkeys(Layout(len(prefix) + length, len(prefix)).free, 0),
            (number,),
        )
        for number, length in zip(numbers.tolist(), lengths.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class Draws:
    """How tokens are drawn, by whatever method."""

    vocabulary: Vocabulary
    #: ``[tokens]``: which tokens may be drawn.
    allowed: Bools
    #: How many steps a method may take.
    steps: int
    #: This share of the steps comes first and draws from all allowed tokens, not the top k.
    burn_in_share: float
    cut: Cut
    temperature: float
    #: ``[tokens]``: the words from which a draft is made, if the method is to start from one.
    opening: Bools | None = None
    #: ``[tokens]``: the words that ``short-sweep`` starts from. ``None`` stands for all tokens.
    words: Bools | None = None

    @property
    def burn_in(self) -> int:
        """The number of steps that ignore the cut."""
        return round(self.burn_in_share * self.steps)


@dataclass(frozen=True)
class State:
    """A batch of texts between two steps. Site 0 of each row holds the start token."""

    #: ``[rows, width]``: the token ids, padded on the right. A site not yet drawn holds the mask.
    ids: Ints
    #: ``[rows, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats
    #: ``[rows]``: how many ids of each row are not padding.
    lengths: Ints
    kinds: Ints
    numbers: Ints
    stream: Stream
    #: The user's settings, such as ``draws.steps``.
    draws: Draws
    #: How many steps have been taken. Sampling ends when this reaches ``draws.steps``.
    step: int = 0
    #: Anything that a method wants at its next step. Set it with ``dataclasses.replace``.
    memory: Any = None

    @property
    def free(self) -> Bools:
        """``[rows, width]``: which sites may be drawn."""
        free: Bools = self.kinds != _FIXED
        return free

    @property
    def whole(self) -> Bools:
        """``[rows]``: which have no mask left to draw, and so can be scored."""
        whole: Bools = ~((self.ids == self.draws.vocabulary.mask) & self.free).any(1)
        return whole

    def random(self) -> Floats:
        """``[rows, width]``: uniform numbers for this step, the same in any batch or backend."""
        return self.uniform("random", self.step, np.arange(self.ids.shape[1])[None])

    def finish(self) -> "State":
        """Return this from ``step`` to stop early: the same state, with no steps left."""
        return replace(self, step=self.draws.steps)

    def keys(self, purpose: str, *coordinates: ArrayLike) -> Keys:
        # The first axis of an array of coordinates is the rows'.
        axes = max([1, *map(np.ndim, coordinates)])
        rows = self.numbers.T.reshape(-1, len(self.ids), *[1] * (axes - 1))
        return self.stream.split(purpose).keys(*rows, *coordinates)

    def uniform(self, purpose: str, *coordinates: ArrayLike) -> Floats:
        draws: Floats = unit_interval(self.keys(purpose, *coordinates))
        return draws

    def phase(self, sites: Ints, keys: Keys, cut: Cut | None, heat: Floats | float = 1) -> Phase:
        temperatures = np.full(sites.shape[1], self.draws.temperature) * heat
        return Phase(sites, keys, bounded(temperatures), cut)

    def plan(self, *phases: Phase) -> Plan:
        start = Batch(self.ids, self.lengths)
        return Plan(start, self.draws.vocabulary.mask, self.draws.allowed, phases)


def first_state(rows: Sequence[Row], stream: Stream, draws: Draws, width: int = 0) -> State:
    """The rows as a batch that is at least ``width`` wide."""
    batch = pad([row.ids for row in rows], draws.vocabulary.pad, width)
    kinds = np.full(batch.ids.shape, _FIXED)
    for line, row in zip(kinds, rows, strict=True):
        line[list(row.free)] = list(row.free.values())
    numbers, log_probs = np.array([row.numbers for row in rows]), np.zeros(kinds.shape, np.float32)
    return State(batch.ids, log_probs, batch.lengths, kinds, numbers, stream, draws)


def listed_sites(chosen: Bools) -> Ints:
    """``[rows, sites]``: each row's chosen sites in order, and then −1.

    >>> listed_sites(np.array([[False, True, True], [True, False, False]])).tolist()
    [[1, 2], [0, -1]]
    """
    sites = np.argsort(~chosen, kind="stable")[:, : max(1, chosen.sum(1).max())]
    return np.where(np.take_along_axis(chosen, sites, 1), sites, -1)


@dataclass(frozen=True)
class Models:
    """The models that a method may ask."""

    masked: Sampler

    def redraw(self, state: State, chosen: Bools) -> State:
        """Take one step: mask the ``chosen`` sites, run the model, and draw them all anew.

        ``chosen`` holds booleans, as ``[rows, width]`` or as ``[width]`` for all rows alike. Sites
        that are not free are left as they are.
        """
        chosen, shape = np.asarray(chosen), state.ids.shape
        if chosen.dtype != bool or chosen.shape not in (shape, shape[1:], (1, *shape[1:])):
            raise BertganError(
                f"redraw needs booleans of the shape of state.ids, which is {shape}. It was given "
                f"{chosen.dtype} of shape {chosen.shape}."
            )
        sites, draws = listed_sites(chosen & state.free)[:, None], state.draws
        keys = state.keys("tokens", state.step, sites)
        phase = state.phase(sites, keys, None if state.step < draws.burn_in else draws.cut)
        return replace(self.run(state, state.plan(phase), 0, 1), step=state.step + 1)

    def run(self, state: State, plan: Plan, first: int, stop: int) -> State:
        chains = self.masked.run(plan, Chains(state.ids, state.log_probs), first, stop)
        return replace(state, ids=chains.ids, log_probs=chains.log_probs)


class Method(Protocol):
    """A way to sample."""

    def step(self, state: State, models: Models) -> State:
        """Return the state after at least one more step. A row must not depend on other rows."""


@dataclass(frozen=True)
class Named:
    """A built-in method, with the settings that it takes unless the user gives others."""

    method: Method
    #: From the samples' length, the number of steps.
    steps: Callable[[int], int]
    #: From the length and the number of steps, the share of the steps that ignores top-k.
    burn_in_share: Callable[[int, int], float] = lambda length, steps: 0.0
    #: The fewest steps in which it can draw every site of a sample of some length.
    fewest: Callable[[int], int] = lambda length: 1
    #: Whether it draws every site many times, so that a guide can steer it as it goes.
    chain: bool = False
    #: Whether it draws each site once, and so takes no more steps than a row has sites.
    once: bool = False
