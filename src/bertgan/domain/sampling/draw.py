"""Drawing a token by Gumbel-max, in any array library.

Besides ``log`` and ``log1p``, the namespace ``xp`` has three functions over the last axis, which
each library spells differently: ``top_k(x, k)`` gives the largest values and their int32 indices,
``indices(x)`` all the int32 indices, and ``take(x, at)`` the entry at one index for each row.
"""

from typing import Any

import numpy as np

from bertgan.domain.noise import gumbel

# Beyond these a draw is already greedy or uniform, and float32 would soon overflow.
_COLDEST, _HOTTEST = 1e-20, 1e20


def bounded(temperature: Any) -> Any:
    """The nearest temperature that float32 logits can be divided by.

    >>> float(bounded(1e-45)), float(bounded(0.7))
    (1e-20, 0.7)
    """
    return np.clip(temperature, _COLDEST, _HOTTEST)


def perturbed(logits: Any, ids: Any, keys: Any, temperature: Any, xp: Any = np) -> Any:
    """Scores whose argmax is a draw from ``softmax(logits / temperature)``."""
    return logits / temperature + gumbel(keys[..., None], ids, xp)


def draw(logits: Any, keys: Any, temperature: Any, top_k: int | None, xp: Any) -> Any:
    """One token id for each key. The float32 ``logits`` have one more axis than ``keys``."""
    if top_k is None or top_k >= logits.shape[-1]:
        return perturbed(logits, xp.indices(logits), keys, temperature, xp).argmax(-1)
    logits, ids = xp.top_k(logits, top_k)
    return xp.take(ids, perturbed(logits, ids, keys, temperature, xp).argmax(-1))
