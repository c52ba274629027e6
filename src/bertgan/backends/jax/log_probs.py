"""The log-probabilities of some rows' targets."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from bertgan.backends.jax.layers import Dropouts, decoded, exactly
from bertgan.backends.jax.stages import kept
from bertgan.backends.packing import Grid, Readout, Tokens
from bertgan.domain.decoding.copying import NEVER, copy_logits


def log_probs(
    model: Any,
    tokens: Tokens,
    visible: Array,
    read: Readout,
    top_k: int,
    dropouts: Dropouts,
    run: Callable[..., Any],
) -> tuple[Array, Array]:
    """Return the log-probabilities of the top k tokens and then the targets, and those tokens."""
    sites = read.sites if read.copying is None else None
    states = model.encoder(tokens, visible, sites=sites, dropouts=dropouts, run=run)
    weights = model.head, model.decoder
    if read.copying is None:
        found: tuple[Array, Array] = run(_of_vocabulary, weights, states, read.targets, top_k=top_k)
        return found
    return run(_with_copying, weights, states, tokens.grid, read), read.targets


def _of_vocabulary(weights: Any, states: Array, targets: Array, top_k: int) -> tuple[Array, Array]:
    head, decoder = weights
    logits = decoded(head(states), decoder, head.bias)
    if top_k:
        _, best = jax.lax.top_k(jax.lax.stop_gradient(logits), min(top_k, logits.shape[-1]))
        targets = jnp.concatenate([kept(best), targets], -1)
    return jnp.take_along_axis(logits, targets, -1) - _log_sum_exp(logits), targets


def _with_copying(weights: Any, states: Array, grid: Grid, read: Readout) -> Array:
    assert read.copying is not None
    (head, decoder), (words, bonuses, sources, alignment, places) = weights, read.copying
    x, width = head(states), sources.shape[1]
    products = exactly("bsh,bph->bsp", x[grid.tokens], states[grid.tokens[:, :width]])
    products = products.reshape(-1, width)[grid.cells[read.sites]] / x.shape[-1] ** 0.5
    written, bonus = (decoded(x[read.sites], decoder, head.bias, ids) for ids in (words, bonuses))
    copied = copy_logits(products, bonus, alignment, sources >= 0, jnp)
    own = jnp.where(words[places] == read.targets, jnp.take_along_axis(written, places, 1), NEVER)
    found = jnp.c_[own, jnp.where(sources == read.targets, copied, NEVER)]
    total = jnp.c_[_log_sum_exp(written), copied]
    return jax.nn.logsumexp(found, 1, keepdims=True) - jax.nn.logsumexp(total, 1, keepdims=True)


@jax.custom_jvp
def _log_sum_exp(logits: Array) -> Array:
    """Return the log-sum-exp, whose backward pass reads the logits only once."""
    return jax.nn.logsumexp(logits, -1, keepdims=True)


@_log_sum_exp.defjvp
def _with_tangent(inputs: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    total = kept(_log_sum_exp(*inputs))
    return total, jnp.sum(jnp.exp(inputs[0] - total) * tangents[0], -1, keepdims=True)
