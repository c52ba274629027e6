"""Sampling a token by the Gumbel-max trick, in any array library.

Besides NumPy's functions, the namespace ``xp`` has three functions over the last axis, which each
library spells differently. ``top_k(x, k)`` returns the k largest values in order and their int32
indices, ``indices(x)`` returns all the int32 indices, and ``take(x, at)`` returns each row's entry
at an index.
"""

import math
from typing import Any

import numpy as np

from bertgan.domain.noise import gumbel
from bertgan.ports.sampler import Cut

# Beyond these temperatures sampling is already greedy or uniform, and float32 would overflow.
_MIN_TEMPERATURE, _MAX_TEMPERATURE = 1e-20, 1e20
_EXCLUSION_PENALTY = 1e30


def clip_temperature(temperature: Any) -> Any:
    """Clip a temperature to the range that float32 logits can safely be divided by.

    >>> float(clip_temperature(1e-45)), float(clip_temperature(0.7))
    (1e-20, 0.7)
    """
    return np.clip(temperature, _MIN_TEMPERATURE, _MAX_TEMPERATURE)


def gumbel_scores(logits: Any, ids: Any, keys: Any, temperature: Any, xp: Any = np) -> Any:
    """Return scores whose argmax is a sample from ``softmax(logits / temperature)``."""
    return logits / temperature + gumbel(keys[..., None], ids, xp)


def draw(logits: Any, keys: Any, temperature: Any, cut: Cut | None, xp: Any) -> Any:
    """Sample one token id for each key, with the top-k and top-p of ``cut`` if it is given.

    The float32 ``logits`` have one more axis than ``keys``.
    """
    if cut is None or (cut.top_k >= logits.shape[-1] and cut.top_p == 1):
        return gumbel_scores(logits, xp.indices(logits), keys, temperature, xp).argmax(-1)
    logits, ids = xp.top_k(logits, min(cut.top_k, logits.shape[-1]))
    scores = gumbel_scores(logits, ids, keys, temperature, xp)
    if cut.top_p < 1:
        scores = scores - _EXCLUSION_PENALTY * outside_nucleus(logits, temperature, cut.top_p)
    return xp.take(ids, scores.argmax(-1))


def outside_nucleus(logits: Any, temperature: Any, top_p: float) -> Any:
    """Return which tokens are outside the top-p nucleus (Holtzman et al., 2020).

    The logits must be sorted in descending order.

    >>> outside_nucleus(np.log([0.5, 0.3, 0.2]), 1, top_p=0.6).tolist()
    [False, False, True]
    """
    weights = math.e ** ((logits - logits[..., :1]) / temperature)
    sums = weights.cumsum(-1)
    return sums - weights > top_p * sums[..., -1:]
