"""The loss on answers, and the Answers port. Both are padded to a few shapes."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.layers import Dropout, contract
from bertgan.backends.jax.training import at_precision
from bertgan.backends.shapes import grown
from bertgan.domain.answering.copying import NEVER, copy_logits
from bertgan.domain.layout import visible
from bertgan.ports import Bools, Floats, Ints, Pairs, Prompts

_TOKENS_ON_CPU, _TOKENS_ON_GPU = 512, 4096
#: For each layer, ``[prompts, sites, hidden]``: the keys and the values.
Memories = list[tuple[Array, Array]]


class Rows(NamedTuple):
    """Some rows of ``Pairs``."""

    ids: Any
    parts: Any
    positions: Any
    copyable: Any
    targets: Any
    weights: Any


class _Read(NamedTuple):
    """Prompts, with their last hidden states."""

    ids: Any
    copyable: Any
    states: Array


def chunks(pairs: Pairs, device: jax.Device) -> Iterator[Rows]:
    count, width = len(pairs.ids), _rounded(pairs.ids.shape[1], 64)
    size = max(1, (_TOKENS_ON_CPU if device.platform == "cpu" else _TOKENS_ON_GPU) // width)
    shape = count + -count % size, width
    fields = [grown(getattr(pairs, name), shape, -(name == "parts")) for name in Rows._fields]
    for first in range(0, count, size):
        yield Rows(*(field[first : first + size] for field in fields))


@partial(jax.jit, static_argnames="precision")
def answer_loss(
    model: MaskedLM, rows: Rows, words: Array, key: Array | None, precision: str
) -> Array:
    model, seen = at_precision(model, precision), visible(rows.parts, rows.positions)
    embedded = model.encoder.words[rows.ids]
    states = model.encoder(embedded, rows.positions, seen, Dropout(key), parts=rows.parts)
    prompts = _Read(rows.ids, rows.copyable, states)
    log_probs = jax.nn.log_softmax(_logits(model, states, rows.ids, words, prompts))
    places = jnp.searchsorted(words, rows.targets).clip(max=len(words) - 1)[..., None]
    targets = rows.targets[..., None]
    written = jnp.where(words[places] == targets, jnp.take_along_axis(log_probs, places, -1), NEVER)
    copied = jnp.where(rows.ids[:, None] == targets, log_probs[..., len(words) :], NEVER)
    return -jnp.sum(rows.weights * jax.nn.logsumexp(jnp.concatenate([written, copied], -1), -1))


@reports_memory
class JaxAnswers:
    """The memories grow by doubling."""

    def __init__(self, model: MaskedLM, prompts: Prompts, precision: str) -> None:
        self._model, self._words = at_precision(model, precision), prompts.words
        batch, encoder = prompts.batch, model.encoder
        self._count, self._width = batch.ids.shape
        room = encoder.positions.shape[0] - encoder.first_position
        shape = _rounded(self._count, 1), min(room, _rounded(self._width, 32))
        self._choices = grown(prompts.choices, shape, -1)
        ids, lengths = grown(batch.ids, shape), grown(batch.lengths, shape[:1], 1)
        states, self._memories = _read(self._model, ids, lengths)
        self._prompts = _Read(ids, self._choices >= 0, states)

    def extend(
        self, tokens: Ints, positions: Ints, visible: Bools, top_k: int
    ) -> tuple[Ints, Floats]:
        (rows, width), (_, count, stop) = self._choices.shape, visible.shape
        added = stop - self._width
        size = width + _rounded(added, 32 * count)
        if more := size - self._memories[0][0].shape[1]:
            self._memories = _longer(self._memories, more)
        seen = np.zeros((rows, count, size), bool)
        seen[:, :, 0] = True
        seen[: self._count, :, : self._width] = visible[..., : self._width]
        seen[: self._count, :, width : width + added] = visible[..., self._width :]
        new = grown(tokens, (rows, count)), grown(positions, (rows,)), seen, width + added - count
        self._memories, choices, log_probs = _extend(
            self._memories, self._model, self._prompts, self._words, self._choices, *new, top_k
        )
        return np.asarray(choices)[: self._count], np.asarray(log_probs)[: self._count]


def _rounded(size: int, least: int) -> int:
    """Up to ``least`` times a power of two."""
    return least << (-(-size // least) - 1).bit_length()


def _logits(model: MaskedLM, x: Array, tokens: Array, words: Array, prompts: _Read) -> Array:
    """Those of the words, and then those of copying each site of the prompt."""
    x = model.transformed(x)
    products = contract("bsh,bph->bsp", x, prompts.states, preferred_element_type=jnp.float32)
    copied = copy_logits(products, x.shape[-1], tokens, prompts.ids, prompts.copyable, jnp)
    return jnp.concatenate([model.decoded(x, words), copied], -1)


@jax.jit
def _read(model: MaskedLM, ids: Array, lengths: Array) -> tuple[Array, Memories]:
    positions, memories = jnp.arange(ids.shape[1]), []
    x, seen = (
        model.encoder.embedded(model.encoder.words[ids], positions),
        positions < lengths[:, None],
    )
    for layer in model.encoder.layers:
        memories.append((layer.key(x), layer.value(x)))
        x = layer.attending(x, layer.query(x), *memories[-1], seen[:, None], Dropout())
    return x, memories


@partial(jax.jit, static_argnames="more")
def _longer(memories: Memories, more: int) -> Any:
    return jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, more), (0, 0))), memories)


@partial(jax.jit, donate_argnums=0, static_argnames="top_k")
def _extend(
    memories: Memories,
    model: MaskedLM,
    prompts: _Read,
    words: Array,
    choices: Array,
    tokens: Array,
    positions: Array,
    seen: Array,
    first: int,
    top_k: int,
) -> tuple[Memories, Array, Array]:
    encoder, longer = model.encoder, []
    x = encoder.embedded(encoder.words[tokens], positions[:, None], jnp.ones_like(tokens))
    for layer, (keys, values) in zip(encoder.layers, memories, strict=True):
        keys = jax.lax.dynamic_update_slice_in_dim(keys, layer.key(x), first, 1)
        values = jax.lax.dynamic_update_slice_in_dim(values, layer.value(x), first, 1)
        longer.append((keys, values))
        x = layer.attending(x, layer.query(x), keys, values, seen, Dropout())
    shares = jax.nn.softmax(_logits(model, x, tokens, words, prompts))
    copied, written = shares[..., len(words) :], shares.at[..., len(words) :].set(0)
    merged = jax.vmap(lambda x, at, more: x.at[:, at].add(more))(written, choices.clip(0), copied)
    best, found = jax.lax.top_k(merged, top_k)
    return longer, found, jnp.log(best)
