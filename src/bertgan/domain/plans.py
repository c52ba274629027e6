"""Sampling orders, as functions that build plans."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.errors import BertganError
from bertgan.ports import Batch, Floats, Ints, Phase, Plan, Vocabulary

#: Builds the plan for some samples, from a stream, their numbers and their lengths in tokens.
Planner = Callable[[Stream, Ints, Ints], Plan]
#: A user's order: from a length, a number of steps and a source of randomness, the positions
#: (from 0) that each step redraws.
OwnPlan = Callable[[int, int, np.random.Generator], Iterable[Iterable[int]]]

#: No later step of a built-in order redraws more sites than the widest of this many.
FIRST_STEPS = 50
#: The distance between the sites of one pass, in the last sweep.
LAST_STRIDE = 8

# By stride, how far its sites move at each step: to near the middle of the gaps just left.
_HOPS = np.array([1, 1, 1, 1, 1, 2, 1, 3, 3])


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
    """Each step redraws evenly spaced sites, and a sweep of such steps covers them all.

    A hot first sweep seeds varied words. Close strides then mix fast, and a last, wide sweep
    gives each token the most context.
    """
    stages = _stages(draws.steps)
    parts = [_spread(np.minimum(lengths, stride), lengths, steps) for stride, steps, _ in stages]
    most = max(part.shape[2] for part in parts)
    padded = [
        np.pad(p, [(0, 0), (0, 0), (0, most - p.shape[2])], constant_values=-1) for p in parts
    ]
    heat = np.concatenate([np.full(steps, factor) for _, steps, factor in stages])
    return _plan(stream, samples, lengths, draws, np.concatenate(padded, 1), heat)


def left_to_right(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """One site a step, in reading order (Wang and Cho, 2019). Further steps go round again."""
    return _plan(stream, samples, lengths, draws, strided(lengths, lengths, draws.steps))


def all_at_once(stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """Each step redraws every site, from a pass that sees them unmasked (Wang and Cho, 2019)."""
    sites = strided(np.ones_like(lengths), lengths, draws.steps)
    return replace(_plan(stream, samples, lengths, draws, sites), mask=None)


def own(function: OwnPlan, stream: Stream, samples: Ints, lengths: Ints, draws: Draws) -> Plan:
    """The order that a user's function gives for each sample."""
    seeds = stream.split("sites").keys(samples).astype(np.uint32)
    orders = [
        _checked(function(length, draws.steps, np.random.default_rng(seed)), length, draws.steps)
        for seed, length in zip(seeds, lengths.tolist(), strict=True)
    ]
    most = max(1, *(len(step) for order in orders for step in order))
    sites = [[[*step, *[-1] * (most - len(step))] for step in order] for order in orders]
    return _plan(stream, samples, lengths, draws, np.array(sites))


def after(prefix: Sequence[int], plan: Plan) -> Plan:
    """The plan, with fixed tokens between each start token and the sites that it draws."""
    ids = np.insert(plan.start.ids, [1] * len(prefix), prefix, axis=1) if prefix else plan.start.ids
    phases = tuple(
        replace(phase, sites=np.where(phase.sites < 0, -1, phase.sites + len(prefix)))
        for phase in plan.phases
    )
    return replace(plan, start=Batch(ids, plan.start.lengths + len(prefix)), phases=phases)


@dataclass(frozen=True)
class Order:
    """A way to build plans."""

    plan: Callable[[Stream, Ints, Ints, Draws], Plan]
    #: The steps to take for samples of some length, if the user does not say.
    steps: Callable[[int], int]
    #: The same for the share of them that ignores top-k.
    burn_in_share: float = 0.5


ORDERS = {
    # The thesis takes 500 steps for 40 sites.
    "gibbs": Order(gibbs, lambda length: round(12.5 * length)),
    "sweep": Order(sweep, lambda length: 50, burn_in_share=0.1),
    "left-to-right": Order(left_to_right, lambda length: length),
    "all-at-once": Order(all_at_once, lambda length: 10),
}


def strided(strides: Ints, lengths: Ints, steps: int) -> Ints:
    """``[samples, steps, sites]``: evenly spaced sites, which move on by one at each step.

    >>> strided(np.array([2]), np.array([5]), steps=3)[0].tolist()
    [[1, 3, 5], [2, 4, -1], [1, 3, 5]]
    """
    return _every(strides, lengths, np.arange(steps)[None])


def _stages(steps: int) -> list[tuple[int, int, float]]:
    """A sweep's stages: a stride, a number of steps, and a factor on the temperature.

    >>> _stages(50)
    [(5, 5, 1.25), (4, 12, 1), (5, 25, 1), (8, 8, 0.98)]
    """
    if (middle := steps - 5 - LAST_STRIDE) < 5:
        return [(min(5, steps), steps, 1)]
    close = 4 * (middle // 12)
    return [(5, 5, 1.25), (4, close, 1), (5, middle - close, 1), (LAST_STRIDE, LAST_STRIDE, 0.98)]


def _spread(strides: Ints, lengths: Ints, steps: int) -> Ints:
    return _every(strides, lengths, _HOPS[strides, None] * np.arange(steps) - 1)


def _every(strides: Ints, lengths: Ints, offsets: Ints) -> Ints:
    stride, length = strides[:, None, None], lengths[:, None, None]
    most = np.max(-(-lengths // strides))
    sites = 1 + offsets[..., None] % stride + stride * np.arange(most)
    return np.where(sites <= length, sites, -1)


def _checked(order: Iterable[Iterable[int]], length: int, steps: int) -> list[list[int]]:
    """A user's positions as sites."""
    sites = [sorted({1 + int(position) for position in step}) for step in order]
    if len(sites) != steps or any(not 1 <= site <= length for step in sites for site in step):
        raise BertganError(
            f"For a length of {length} and {steps} steps, the plan function must give {steps} "
            f"lists of positions from 0 to {length - 1}."
        )
    return sites


def _plan(
    stream: Stream,
    samples: Ints,
    lengths: Ints,
    draws: Draws,
    sites: Ints,
    heat: Floats | float = 1,
) -> Plan:
    """The plan that starts from all masks and redraws ``sites``."""
    steps, vocabulary = np.arange(draws.steps), draws.vocabulary
    keys = stream.split("tokens").keys(samples[:, None, None], steps[:, None], sites)
    temperatures = np.full(draws.steps, draws.temperature) * heat
    burn_in = round(draws.burn_in_share * draws.steps)
    phases = tuple(
        Phase(sites[:, part], keys[:, part], temperatures[part], top_k)
        for part, top_k in ((slice(burn_in), None), (slice(burn_in, None), draws.top_k))
    )
    allowed = vocabulary.ordinary | draws.special_tokens
    return Plan(all_masks(vocabulary, lengths), vocabulary.mask, allowed, phases)
