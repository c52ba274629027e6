"""Multi-head attention, on packed tokens or on rows, with or without a key-value cache."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from bertgan.backends.jax.layers import Dropout, contract
from bertgan.backends.packing import Grid


class Lengths(NamedTuple):
    """A padding mask in the form that cuDNN takes, which is the length of each row."""

    #: ``[rows]``: the lengths, in int32.
    lengths: Array


class Cache(NamedTuple):
    """One layer's keys and values, each ``[rows, heads, sites, hidden / heads]``."""

    keys: Array
    values: Array


class Context(NamedTuple):
    """The attention mask, and the layout of the tokens and the key-value cache."""

    #: ``[rows, masks, query or 1, key]``: the attention masks. Head ``h`` uses mask ``h % masks``.
    visible: Array | Lengths
    #: Where packed tokens are in the rows. ``None`` if the hidden states are already in rows.
    grid: Grid | None = None
    #: The site in the cache at which the new keys and values go.
    at: Any = 0


def attend(
    projections: tuple[Array, ...], heads: int, context: Context, cache: Cache | None, drop: Dropout
) -> tuple[Array, Cache | None]:
    """Return attention's output in the queries' layout, and the cache with the new tokens."""
    grid, visible, shape = context.grid, context.visible, projections[0].shape
    in_rows = (x if grid is None else x[grid.tokens] for x in projections)
    query, key, value = (x.reshape(*x.shape[:2], heads, -1) for x in in_rows)
    if isinstance(visible, Lengths):
        if query.shape == key.shape:  # the last layer's few queries would not fill cuDNN's tiles
            how: Any = {"key_value_seq_lengths": visible.lengths, "implementation": "cudnn"}
            return jax.nn.dot_product_attention(query, key, value, **how).reshape(shape), None
        visible = jnp.arange(key.shape[1]) < visible.lengths[:, None, None, None]
    # The cache is read in its own layout, since transposing it would take longer than the products.
    query, key, value = (x.swapaxes(1, 2) for x in (query, key, value))
    if cache is not None:
        pairs = zip(cache, (key, value), strict=True)
        cache = Cache(*(jax.lax.dynamic_update_slice_in_dim(*x, context.at, 2) for x in pairs))
        key, value = cache
    if visible.shape[1] > 1:
        visible = jnp.tile(visible, (1, heads, 1, 1))[:, :heads]
    scores = contract("bhqd,bhkd->bhqk", query, key).astype(jnp.float32) / math.sqrt(key.shape[3])
    weights = drop(jax.nn.softmax(jnp.where(visible, scores, -jnp.inf))).astype(value.dtype)
    mixed = contract("bhqk,bhkd->bhqd", weights, value).swapaxes(1, 2)
    return mixed.reshape(shape) if grid is None else mixed.reshape(-1, shape[-1])[grid.cells], cache
