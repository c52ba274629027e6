"""Sampling orders, as functions that build plans."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.ports import Batch, Ints, Phase, Plan, Vocabulary

#: Builds the plan for some samples, from a stream, their numbers and their lengths in tokens.
Planner = Callable[[Stream, Ints, Ints], Plan]

_STRIDE = 5


@dataclass(frozen=True)
class Draws:
    """How tokens are drawn, in whatever order."""

    vocabulary: Vocabulary
    #: Passes of the model.
    steps: int
    #: This share of the steps comes first and draws from the whole vocabulary, not the top k.
    burn_in_share: float
    top_k: int
    temperature: float
    special_tokens: bool


def all_masks(vocabulary: Vocabulary, lengths: Ints) -> Batch:
    """Rows of a start token, ``length`` masks and an end token."""
    sites, ends = np.arange(lengths.max() + 2), lengths[:, None] + 1
    ids = np.select(
        [sites == 0, sites < ends, sites == ends],
        [vocabulary.start, vocabulary.mask, vocabulary.end],
        vocabulary.pad,
    )
    return Batch(ids, lengths + 2)


def gibbs(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """Random-scan Gibbs sampling (Wang and Cho, 2019).

    Each step redraws one site, picked uniformly and apart for each sample.
    """
    picks = stream.split("sites").uniform(samples[:, None, None], np.arange(draws.steps)[:, None])
    sites = 1 + (picks * lengths[:, None, None]).astype(np.int64)
    return _plan(stream, samples, lengths, draws, sites)


def sweep(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """Each step redraws every fifth site, starting one site further on than the step before."""
    sites = _strided(np.minimum(lengths, min(_STRIDE, draws.steps)), lengths, draws.steps)
    return _plan(stream, samples, lengths, draws, sites)


def left_to_right(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """One site a step, in reading order (Wang and Cho, 2019). Further steps go round again."""
    return _plan(stream, samples, lengths, draws, _strided(lengths, lengths, draws.steps))


def all_at_once(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """Each step redraws every site, from a pass that sees them unmasked (Wang and Cho, 2019)."""
    sites = _strided(np.ones_like(lengths), lengths, draws.steps)
    return replace(_plan(stream, samples, lengths, draws, sites), mask=None)


@dataclass(frozen=True)
class Order:
    """A way to build plans."""

    plan: Callable[[Stream, Ints, Ints, Draws], Plan]
    #: The steps to take for samples of some length, if the user does not say.
    steps: Callable[[int], int]


ORDERS = {
    # The thesis takes 500 steps for 40 sites.
    "gibbs": Order(gibbs, lambda length: round(12.5 * length)),
    "sweep": Order(sweep, lambda length: 50),
    "left-to-right": Order(left_to_right, lambda length: length),
    "all-at-once": Order(all_at_once, lambda length: 10),
}


def _strided(strides: Ints, lengths: Ints, steps: int) -> Ints:
    """``[samples, steps, sites]``: evenly spaced sites, which move on by one at each step.

    >>> _strided(np.array([2]), np.array([5]), steps=3)[0].tolist()
    [[1, 3, 5], [2, 4, -1], [1, 3, 5]]
    """
    stride, length = strides[:, None, None], lengths[:, None, None]
    most = np.max(-(-lengths // strides))
    sites = 1 + np.arange(steps)[:, None] % stride + stride * np.arange(most)
    return np.where(sites <= length, sites, -1)


def _plan(stream: Stream, samples: Ints, lengths: Ints, draws: Draws, sites: Ints) -> Plan:
    """The plan that starts from all masks and redraws ``sites``."""
    steps, vocabulary = np.arange(draws.steps), draws.vocabulary
    keys = stream.split("tokens").keys(samples[:, None, None], steps[:, None], sites)
    temperatures = np.full(draws.steps, draws.temperature)
    burn_in = round(draws.burn_in_share * draws.steps)
    phases = tuple(
        Phase(sites[:, part], keys[:, part], temperatures[part], top_k)
        for part, top_k in ((slice(burn_in), None), (slice(burn_in, None), draws.top_k))
    )
    allowed = vocabulary.ordinary | draws.special_tokens
    return Plan(all_masks(vocabulary, lengths), vocabulary.mask, allowed, phases)
