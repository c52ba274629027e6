"""Sampling orders, as functions that build plans."""

from collections.abc import Callable

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.ports import Batch, Ints, Phase, Plan, Vocabulary

#: Builds the plan for some samples, from a stream, their numbers and their lengths in tokens.
Planner = Callable[[Stream, Ints, Ints], Plan]


def all_masks(vocabulary: Vocabulary, lengths: Ints) -> Batch:
    """Rows of a start token, ``length`` masks and an end token."""
    sites, ends = np.arange(lengths.max() + 2), lengths[:, None] + 1
    ids = np.select(
        [sites == 0, sites < ends, sites == ends],
        [vocabulary.start, vocabulary.mask, vocabulary.end],
        vocabulary.pad,
    )
    return Batch(ids, lengths + 2)


def gibbs(
    stream: Stream,
    samples: Ints,
    lengths: Ints,
    *,
    vocabulary: Vocabulary,
    steps: int,
    burn_in_share: float,
    top_k: int,
    temperature: float,
    special_tokens: bool,
) -> Plan:
    """Random-scan Gibbs sampling (Wang and Cho, 2019), from all masks.

    Each step redraws one site, picked uniformly and apart for each sample. The burn-in draws
    from the whole vocabulary, and the other steps from the top k.
    """
    sample, step = samples[:, None, None], np.arange(steps)[None, :, None]
    picks = stream.split("sites").uniform(sample, step)  # [samples, steps, 1]
    sites = 1 + (picks * lengths[:, None, None]).astype(np.int64)
    keys = stream.split("tokens").keys(sample, step, sites)
    temperatures = np.full(steps, temperature)
    burn_in = round(burn_in_share * steps)
    phases = tuple(
        Phase(sites[:, part], keys[:, part], temperatures[part], k)
        for part, k in ((slice(burn_in), None), (slice(burn_in, None), top_k))
    )
    allowed = vocabulary.ordinary | special_tokens
    return Plan(all_masks(vocabulary, lengths), vocabulary.mask, allowed, phases)
