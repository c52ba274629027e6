"""The loss on answers."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax.bert import Head, MaskedLM
from bertgan.backends.jax.layers import contract
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.tokens import Grid, Tokens
from bertgan.backends.shapes import grown, near
from bertgan.domain.answering.copying import NEVER, copy_logits
from bertgan.ports import Pairs


def answer_loss(model: MaskedLM, stages: Stages, pairs: Pairs, dropout: int | None) -> Array:
    tokens = Tokens(pairs, model.encoder, stages, dropout)
    shape, longest = tokens.grid.tokens.shape, int((pairs.parts == 0).sum(1).max())
    copyable = grown(pairs.copyable[:, :longest], (shape[0], min(near(longest, 64), shape[1])))
    places = np.searchsorted(pairs.words, pairs.targets).clip(max=len(pairs.words) - 1)
    given = map(tokens.of, (pairs.ids, pairs.targets, places, pairs.weights.astype(np.float32)))
    weights = model.head, model.decoder
    loss: Array = stages(
        _loss, weights, tokens.states(), tokens.grid, pairs.words, copyable, *given
    )
    return loss


def _loss(
    weights: tuple[Head, Any],
    states: Array,
    grid: Grid,
    words: Array,
    copyable: Array,
    ids: Array,
    targets: Array,
    places: Array,
    shares: Array,
) -> Array:
    (head, decoder), prompts = weights, grid.tokens[:, : copyable.shape[1]]
    x = head.transformed(states)
    products = contract(
        "bsh,bph->bsp", x[grid.tokens], states[prompts], preferred_element_type=jnp.float32
    )
    copied = copy_logits(products, x.shape[-1], ids[grid.tokens], ids[prompts], copyable, jnp)
    copied, written = (
        copied.reshape(-1, prompts.shape[1])[grid.cells],
        head.decoded(x, decoder, words),
    )
    own = jnp.where(words[places] == targets, written[jnp.arange(len(x)), places], NEVER)
    spelt = ids[prompts][grid.cells // grid.tokens.shape[1]] == targets[:, None]
    total = jax.nn.logsumexp(jnp.c_[jax.nn.logsumexp(written, 1), copied], 1)
    found = jax.nn.logsumexp(jnp.c_[own, jnp.where(spelt, copied, NEVER)], 1)
    return jnp.sum(shares * (total - found))
