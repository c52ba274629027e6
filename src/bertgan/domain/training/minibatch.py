"""Minibatch discrimination (Salimans et al., 2016), which scores how alike a batch's texts are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.ports.text import Floats

_DIMENSIONS = 5


def new_layer(stream: Stream, width: int, kernels: int) -> dict[str, Floats]:
    """Return the layer's initial weights, from N(0, 0.02²) as in BERT."""
    draws = 0.02 * stream.split("minibatch").normal(kernels * (1 + width * _DIMENSIONS))
    weight, projection = np.split(draws.astype(np.float32), [kernels])
    return {"projection": projection.reshape(width, kernels, _DIMENSIONS), "weight": weight}


def likeness(layer: Mapping[str, Any], states: Any, others: Any, xp: Any = np) -> Any:
    """Return what the layer adds to each sentence's logit, in the array library ``xp``.

    ``states`` are the start tokens' last hidden states, ``[sentences, width]``. ``others`` has the
    same values, but a backend may stop its gradient. If ``M = states · projection``::

        likeness_i = Σ_k weight_k · mean_{j ≠ i} exp(−‖M_ik − M_jk‖₁)

    >>> layer = {"projection": np.ones((1, 1, 1)), "weight": np.ones(1)}
    >>> states = np.array([[0.0], [0.0], [99.0]])
    >>> likeness(layer, states, states).round(3).tolist()
    [0.5, 0.5, 0.0]
    """
    ours, theirs = (xp.einsum("bh,hkd->bkd", x, layer["projection"]) for x in (states, others))
    near = xp.exp(-abs(ours[:, None] - theirs).sum(-1)) @ layer["weight"]
    return (xp.triu(near, 1) + xp.tril(near, -1)).sum(1) / max(1, len(states) - 1)
