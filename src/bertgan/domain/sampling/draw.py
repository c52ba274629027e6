"""Drawing a token by Gumbel-max, in any array library.

Besides NumPy's functions, the namespace ``xp`` has three over the last axis, which each library
spells differently: ``top_k(x, k)`` gives the largest, in order, and their int32 indices,
``indices(x)`` all the int32 indices, and ``take(x, at)`` each row's entry at an index.
"""

import math
from typing import Any

import numpy as np

from bertgan.domain.noise import gumbel
from bertgan.ports import Cut

# Beyond these a draw is already greedy or uniform, and float32 would soon overflow.
_COLDEST, _HOTTEST = 1e-20, 1e20
_NEVER = 1e30


def bounded(temperature: Any) -> Any:
    """The nearest temperature that float32 logits can be divided by.

    >>> float(bounded(1e-45)), float(bounded(0.7))
    (1e-20, 0.7)
    """
    return np.clip(temperature, _COLDEST, _HOTTEST)


def perturbed(logits: Any, ids: Any, keys: Any, temperature: Any, xp: Any = np) -> Any:
    """Scores whose argmax is a draw from ``softmax(logits / temperature)``."""
    return logits / temperature + gumbel(keys[..., None], ids, xp)


def draw(logits: Any, keys: Any, temperature: Any, cut: Cut | None, xp: Any) -> Any:
    """One token id for each key. The float32 ``logits`` have one more axis than ``keys``."""
    if cut is None or (cut.top_k >= logits.shape[-1] and cut.top_p == 1):
        return perturbed(logits, xp.indices(logits), keys, temperature, xp).argmax(-1)
    logits, ids = xp.top_k(logits, min(cut.top_k, logits.shape[-1]))
    scores = perturbed(logits, ids, keys, temperature, xp)
    if cut.top_p < 1:
        scores = scores - _NEVER * beyond(logits, temperature, cut.top_p)
    return xp.take(ids, scores.argmax(-1))


def beyond(logits: Any, temperature: Any, top_p: float) -> Any:
    """Which tokens, the likeliest first, are outside the nucleus (Holtzman et al., 2020).

    >>> beyond(np.log([0.5, 0.3, 0.2]), 1, top_p=0.6).tolist()
    [False, False, True]
    """
    weights = math.e ** ((logits - logits[..., :1]) / temperature)
    sums = weights.cumsum(-1)
    return sums - weights > top_p * sums[..., -1:]
