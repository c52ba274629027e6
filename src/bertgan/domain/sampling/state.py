"""The interface of a sampling method, which is a function ``step(state, models) -> state``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from bertgan.domain.layout import Layout, framed
from bertgan.domain.noise import Stream, unit_interval
from bertgan.domain.sampling.draw import clip_temperature
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.sampler import Chains, Cut, Phase, Plan
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys, Vocabulary

_FIXED = -1


@dataclass(frozen=True)
class Row:
    """One text's token ids, with the mask token at each position that is to be sampled."""

    ids: Sequence[int]
    #: Maps each free position (one that may be sampled) to its kind, a non-negative number that
    #: only the method interprets. For example, filling has a kind for the start of a word.
    free: Mapping[int, int]
    #: The coordinates that key the row's random numbers, such as its index among the samples.
    numbers: tuple[int, ...]


def blank_rows(
    vocabulary: Vocabulary, numbers: Ints, lengths: Ints, prefix: Sequence[int] = ()
) -> list[Row]:
    """Return rows of a start token, the prefix, ``length`` free masks and an end token."""
    return [
        Row(
            framed(vocabulary, [*prefix, *[vocabulary.mask] * length]),
            dict.fromkeys(Layout(len(prefix) + length, len(prefix)).free, 0),
            (number,),
        )
        for number, length in zip(numbers.tolist(), lengths.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class DrawOptions:
    """The sampling options that every method shares."""

    vocabulary: Vocabulary
    #: ``[tokens]``: which tokens may be drawn.
    allowed: Bools
    #: How many steps a method may take.
    steps: int
    #: The fraction of the steps, at the start, that ignores top-k and top-p.
    burn_in_share: float
    cut: Cut
    temperature: float
    #: ``[tokens]``: the words that initialise a draft, which is a quickly sampled first text that
    #: replaces the masks. ``None`` starts without a draft.
    opening: Bools | None = None
    #: ``[tokens]``: the words that ``short-sweep`` starts from. ``None`` stands for all tokens.
    words: Bools | None = None

    @property
    def burn_in(self) -> int:
        """The number of initial steps that ignore top-k and top-p."""
        return round(self.burn_in_share * self.steps)


@dataclass(frozen=True)
class State:
    """A batch of texts between two steps.

    A *site* is a position in a row. Site 0 of each row holds the start token.
    """

    #: ``[rows, width]``: the token ids, padded on the right. A site not yet drawn holds the mask.
    ids: Ints
    #: ``[rows, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats
    #: ``[rows]``: how many ids of each row are not padding.
    lengths: Ints
    # ``[rows, width]``: each free site's kind from ``Row.free``, and −1 at a fixed site.
    kinds: Ints
    # ``[rows, coordinates]``: each row's ``Row.numbers``.
    numbers: Ints
    stream: Stream
    #: The user's settings, such as ``draws.steps``.
    draws: DrawOptions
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
    def complete(self) -> Bools:
        """``[rows]``: which rows have no mask left to sample, and so can be scored."""
        complete: Bools = ~((self.ids == self.draws.vocabulary.mask) & self.free).any(1)
        return complete

    def random(self) -> Floats:
        """Return ``[rows, width]`` uniform numbers for this step.

        A row's numbers are the same in any batch and on any backend.
        """
        return self.uniform("random", self.step, np.arange(self.ids.shape[1])[None])

    def finish(self) -> "State":
        """Return the same state with no steps left. Return this from ``step`` to stop early."""
        return replace(self, step=self.draws.steps)

    def keys(self, purpose: str, *coordinates: ArrayLike) -> Keys:
        """Return random keys for each row. The coordinates' first axis runs over the rows."""
        axes = max([1, *map(np.ndim, coordinates)])
        rows = self.numbers.T.reshape(-1, len(self.ids), *[1] * (axes - 1))
        return self.stream.split(purpose).keys(*rows, *coordinates)

    def uniform(self, purpose: str, *coordinates: ArrayLike) -> Floats:
        draws: Floats = unit_interval(self.keys(purpose, *coordinates))
        return draws

    def phase(
        self, sites: Ints, keys: Keys, cut: Cut | None, temperature_scale: Floats | float = 1
    ) -> Phase:
        temperatures = np.full(sites.shape[1], self.draws.temperature) * temperature_scale
        return Phase(sites, keys, clip_temperature(temperatures), cut)

    def plan(self, *phases: Phase) -> Plan:
        start = Batch(self.ids, self.lengths)
        return Plan(start, self.draws.vocabulary.mask, self.draws.allowed, phases)


def first_state(rows: Sequence[Row], stream: Stream, draws: DrawOptions, width: int = 0) -> State:
    """Pad the rows into the initial state of a batch that is at least ``width`` wide."""
    batch = pad([row.ids for row in rows], draws.vocabulary.pad, width)
    kinds = np.full(batch.ids.shape, _FIXED)
    for line, row in zip(kinds, rows, strict=True):
        line[list(row.free)] = list(row.free.values())
    numbers = np.array([row.numbers for row in rows])
    log_probs = np.zeros(kinds.shape, np.float32)
    return State(batch.ids, log_probs, batch.lengths, kinds, numbers, stream, draws)


def chosen_sites(chosen: Bools) -> Ints:
    """Convert a boolean mask to ``[rows, sites]``: each row's true positions, padded with −1.

    >>> chosen_sites(np.array([[False, True, True], [True, False, False]])).tolist()
    [[1, 2], [0, -1]]
    """
    sites = np.argsort(~chosen, kind="stable")[:, : max(1, chosen.sum(1).max())]
    return np.where(np.take_along_axis(chosen, sites, 1), sites, -1)


@dataclass(frozen=True)
class Models:
    """The models that a sampling method can run."""

    masked: Sampler

    def redraw(self, state: State, chosen: Bools) -> State:
        """Take one step: mask the ``chosen`` sites, run the model, and draw them all anew.

        ``chosen`` holds booleans, as ``[rows, width]`` or as ``[width]`` for all rows alike. Sites
        that are not free are left as they are.
        """
        chosen = np.asarray(chosen)
        shape = state.ids.shape
        if chosen.dtype != bool or chosen.shape not in (shape, shape[1:], (1, *shape[1:])):
            raise BertganError(
                f"redraw needs booleans of the shape of state.ids, which is {shape}. It was given "
                f"{chosen.dtype} of shape {chosen.shape}."
            )
        sites = chosen_sites(chosen & state.free)[:, None]
        draws = state.draws
        keys = state.keys("tokens", state.step, sites)
        phase = state.phase(sites, keys, None if state.step < draws.burn_in else draws.cut)
        return replace(self.run(state, state.plan(phase), 0, 1), step=state.step + 1)

    def run(self, state: State, plan: Plan, first: int, stop: int) -> State:
        chains = self.masked.run(plan, Chains(state.ids, state.log_probs), first, stop)
        return replace(state, ids=chains.ids, log_probs=chains.log_probs)


class Method(Protocol):
    """A sampling method."""

    def step(self, state: State, models: Models) -> State:
        """Return the state after at least one more step. A row must not depend on other rows."""


@dataclass(frozen=True)
class MethodSpec:
    """A built-in sampling method, with its default settings and its properties."""

    method: Method
    #: ``steps(length)`` returns the default number of steps.
    steps: Callable[[int], int]
    #: ``burn_in_share(length, steps)`` returns the default fraction of steps that ignores top-k.
    burn_in_share: Callable[[int, int], float] = lambda length, steps: 0.0
    #: ``fewest(length)`` returns the fewest steps in which the method samples every position.
    fewest: Callable[[int], int] = lambda length: 1
    #: Whether the method resamples every position many times, so that a guide (a scorer of whole
    #: texts) can steer each step.
    chain: bool = False
    #: Whether the method samples each position once, and so needs no more steps than positions.
    once: bool = False
