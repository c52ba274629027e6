"""A masked language model's candidates for some sites."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax.bert import Head, MaskedLM
from bertgan.backends.jax.stages import Gradient, Stages, kept
from bertgan.backends.jax.tokens import Tokens
from bertgan.backends.shapes import grown
from bertgan.ports import Batch, Bools, Floats, Ints, Proposal


@dataclass(frozen=True)
class Handle:
    """A pass that waits for the slopes of its log-probabilities."""

    stages: Stages
    #: Which sites were read, and the shape of their padded log-probabilities.
    inside: Bools
    shape: tuple[int, ...]

    def learn(self, slopes: Floats, gradient: Gradient) -> None:
        self.stages.learn(grown(slopes[self.inside].astype(np.float32), self.shape), gradient)


def propose(
    model: MaskedLM,
    stages: Stages,
    batch: Batch,
    sites: Ints,
    top_k: int,
    include: Ints | None,
    dropout: int | None,
) -> Proposal:
    """A site in the padding gets the candidates of another."""
    tokens = Tokens(batch, model.encoder, stages, dropout)
    picked, inside = tokens.at(sites)
    extra = np.zeros((*sites.shape, 0), int) if include is None else include
    extra = grown(extra[inside], (len(picked), extra.shape[2]))
    weights = model.head, model.decoder
    found = stages(_candidates, weights, tokens.states(picked), extra, top_k=top_k)
    log_probs, ids = jax.device_get(found)
    rows = (inside.cumsum() - 1).reshape(inside.shape)
    return Proposal(ids[rows], log_probs[rows], Handle(stages, inside, ids.shape))


def _candidates(
    weights: tuple[Head, Any], x: Array, include: Array, top_k: int
) -> tuple[Array, Array]:
    """The log-probabilities of the top k ids and then of those in ``include``, and the ids."""
    head, decoder = weights
    ids, logits = include, head(x, decoder)
    if top_k:
        _, best = jax.lax.top_k(jax.lax.stop_gradient(logits), min(top_k, logits.shape[-1]))
        ids = jnp.concatenate([kept(best), include], -1)
    return jnp.take_along_axis(logits, ids, -1) - _log_total(logits), ids


@jax.custom_jvp
def _log_total(logits: Array) -> Array:
    """The log-sum-exp, whose way back reads the logits only once."""
    return jax.nn.logsumexp(logits, -1, keepdims=True)


@_log_total.defjvp
def _log_total_with_slope(inputs: tuple[Array], slopes: tuple[Array]) -> tuple[Array, Array]:
    total = kept(_log_total(*inputs))
    return total, jnp.sum(jnp.exp(inputs[0] - total) * slopes[0], -1, keepdims=True)
