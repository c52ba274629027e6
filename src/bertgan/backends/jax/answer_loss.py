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
from bertgan.ports import Alignment, Pairs


def answer_loss(model: MaskedLM, stages: Stages, pairs: Pairs, dropout: int | None) -> Array:
    tokens = Tokens(pairs, model.encoder, stages, dropout)
    shape, longest = tokens.grid.tokens.shape, int((pairs.parts == 0).sum(1).max())
    copyable = grown(pairs.copyable[:, :longest], (shape[0], min(near(longest, 64), shape[1])))
    words, size = pairs.head.words, (tokens.size, copyable.shape[1])
    places = np.searchsorted(words, pairs.targets).clip(max=len(words) - 1)
    given = map(tokens.of, (pairs.ids, pairs.targets, places, pairs.weights.astype(np.float32)))
    alignment = Alignment(*(grown(x[pairs.parts >= 0, :longest], size) for x in pairs.alignment))
    weights, head = (model.head, model.decoder), (words, pairs.head.bonuses)
    loss: Array = stages(
        _loss, weights, tokens.states(), tokens.grid, *head, alignment, copyable, *given
    )
    return loss


def _loss(
    weights: tuple[Head, Any],
    states: Array,
    grid: Grid,
    words: Array,
    extra: Array,
    alignment: Alignment,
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
    products = products.reshape(-1, prompts.shape[1])[grid.cells] / x.shape[-1] ** 0.5
    rows, bonuses = grid.cells // grid.tokens.shape[1], head.decoded(x, decoder, extra)
    copied = copy_logits(products, bonuses, alignment, copyable[rows], jnp)
    written = head.decoded(x, decoder, words)
    own = jnp.where(words[places] == targets, written[jnp.arange(len(x)), places], NEVER)
    spelt = ids[prompts][rows] == targets[:, None]
    total = jax.nn.logsumexp(jnp.c_[jax.nn.logsumexp(written, 1), copied], 1)
    found = jax.nn.logsumexp(jnp.c_[own, jnp.where(spelt, copied, NEVER)], 1)
    return jnp.sum(shares * (total - found))
