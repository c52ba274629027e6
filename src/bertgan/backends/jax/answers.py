"""The Answers port. Batches are padded to a few shapes."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.bert import Attention, MaskedLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS, contract
from bertgan.backends.jax.stages import at_precision
from bertgan.backends.shapes import FIRST_ROOM, TURNS_ON_GPU, doubled, grown, near
from bertgan.domain.answering.copying import copy_logits
from bertgan.ports import Alignment, Grow, Move, Prompts, Tips, Turn

#: For each layer, ``[prompts, heads, sites, hidden / heads]``: the keys and the values.
Memories = list[list[Array]]
# Beyond so many prompts, padding to a power of two would cost more than compiling.
_FEW = 128


class _Read(NamedTuple):
    """Prompts, with their last hidden states, and the words' part of the decoder."""

    tokens: Array
    choices: Array
    states: Array
    weight: Array
    bias: Array


@guarded
class JaxAnswers:
    def __init__(self, model: MaskedLM, prompts: Prompts, precision: str, on_gpu: bool) -> None:
        self._model, batch = at_precision(model, precision), prompts.batch
        self.turns = TURNS_ON_GPU if on_gpu else 1
        self._count, self._width = batch.ids.shape
        rows = doubled(self._count, 1) if self._count <= _FEW else near(self._count, _FEW)
        shape = rows, min(model.encoder.room, near(self._width, 16))
        tokens = grown(prompts.tokens, (shape[0], len(prompts.head.words) + shape[1]))
        given = tokens, grown(prompts.choices, shape, -1), grown(batch.lengths, shape[:1], 1)
        self._prompts, self._memories = _read(self._model, prompts.head.bonuses, *given)

    def extend(self, grow: Grow, tips: Tips, turns: Turn) -> Move:
        (rows, width), (steps, count) = self._prompts.choices.shape, turns.sites.shape
        sites, added = turns.sites + width - self._width, tips.visible[..., self._width :]
        size = width + doubled(int(sites.max()) + 1 - width, FIRST_ROOM * count)
        if more := size - self._memories[0][0].shape[2]:
            self._memories = _longer(self._memories, more)
        seen = grown(tips.visible[..., : self._width], (rows, count, size))
        seen[: self._count, :, width : width + added.shape[2]] = added
        alignment = (grown(each, (rows, count, width)) for each in tips[3:])
        tips = Tips(*(grown(each, (rows, count)) for each in tips[:2]), seen, *alignment)
        allowed = steps, rows, turns.allowed.shape[2], self._prompts.tokens.shape[1]
        shapes = sites.shape, (steps, rows), (steps, rows, count), allowed
        turns = Turn(*map(grown, turns._replace(sites=sites), shapes))
        self._memories, moves = _extend(
            self._memories, self._model, self._prompts, tips, turns, grow
        )
        found = Move(*(np.asarray(each)[:, : self._count] for each in moves))
        # A choice in the padding has no chance, and so is taken only by an answer that is over.
        return found._replace(choices=np.where(np.isfinite(found.sums), found.choices, 0))


def _by_head(layer: Attention, x: Array) -> Array:
    return x.reshape(*x.shape[:2], layer.heads, -1).swapaxes(1, 2)


@tuning.jit
def _read(
    model: MaskedLM, bonuses: Array, tokens: Array, choices: Array, lengths: Array
) -> tuple[_Read, Memories]:
    encoder, positions, memories = model.encoder, jnp.arange(choices.shape[1]), []
    words, ids = jnp.r_[tokens[0, : -len(positions)], bonuses], tokens[:, -len(positions) :]
    x, seen = (
        encoder.embeddings(encoder.words[ids], positions),
        positions < lengths[:, None, None, None],
    )
    for attention, feed in encoder.layers:
        memories.append([_by_head(attention, each(x)) for each in (attention.key, attention.value)])
        x = feed(_attending(attention, x, memories[-1], seen))
    return _Read(tokens, choices, x, model.decoder[words], model.head.bias[words]), memories


def _attending(layer: Attention, x: Array, memory: list[Array], seen: Array) -> Array:
    """The keys and values are read as they lie: a copy would take longer than the products."""
    (keys, values), query = memory, _by_head(layer, layer.query(x))
    seen = seen[:, jnp.arange(layer.heads) % seen.shape[1]]
    scores = contract("bhqd,bhkd->bhqk", query, keys).astype(jnp.float32)
    weights = jax.nn.softmax(jnp.where(seen, scores / math.sqrt(keys.shape[3]), -jnp.inf))
    mixed = contract("bhqk,bhkd->bhqd", weights.astype(x.dtype), values)
    return layer.merged(x, mixed.swapaxes(1, 2).reshape(x.shape))


@partial(tuning.jit, static_argnames="more")
def _longer(memories: Memories, more: int) -> Any:
    return jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, 0), (0, more), (0, 0))), memories)


def _shares(model: MaskedLM, prompts: _Read, memories: Memories, turn: Turn, tips: Tips) -> Array:
    """``[prompts, answers, choices]``. The tips' keys and values go into ``memories``."""
    encoder, ids = model.encoder, tips.tokens
    words = prompts.tokens.shape[1] - prompts.choices.shape[1]
    x = encoder.embeddings(encoder.words[ids], turn.positions[:, None], jnp.ones_like(ids))
    for (attention, feed), memory in zip(encoder.layers, memories, strict=True):
        for number, layer in enumerate((attention.key, attention.value)):
            new = _by_head(attention, layer(x))
            memory[number] = jax.lax.dynamic_update_slice_in_dim(
                memory[number], new, turn.sites[0], 2
            )
        x = feed(_attending(attention, x, memory, tips.visible))
    x, exactly = model.head.transformed(x), partial(contract, preferred_element_type=jnp.float32)
    products = exactly("bsh,bph->bsp", x, prompts.states) / x.shape[-1] ** 0.5
    logits, copyable = (
        exactly("bsh,vh->bsv", x, prompts.weight) + prompts.bias,
        prompts.choices >= 0,
    )
    copied = copy_logits(
        products, logits[..., words:], Alignment(*tips[3:]), copyable[:, None], jnp
    )
    shares = jax.nn.softmax(jnp.concatenate([logits[..., :words], copied], -1))
    add: Any = jax.vmap(lambda x, at, more: x.at[:, at].add(more))
    merged: Array = add(shares.at[..., words:].set(0), prompts.choices.clip(0), shares[..., words:])
    return merged


@partial(tuning.jit, donate_argnums=0, static_argnames="grow")
def _extend(
    memories: Memories, model: MaskedLM, prompts: _Read, tips: Tips, turns: Turn, grow: Grow
) -> tuple[Memories, Move]:
    def step(state: tuple[Memories, Tips], turn: Turn) -> tuple[tuple[Memories, Tips], Move]:
        memories, tips = state
        shares = partial(_shares, model, prompts, memories, turn)
        tips, move = grow(tips, turn, prompts.tokens, shares, ARRAYS)
        return (memories, tips), move

    (memories, _), moves = jax.lax.scan(step, (memories, tips), turns)
    return memories, moves
