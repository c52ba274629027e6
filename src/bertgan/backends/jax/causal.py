"""The Baseline and Judge ports, for GPT and GPT-2."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.gpt import Cache, CausalLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS, contract
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.backends.shapes import Shape, bucket, grown
from bertgan.domain.sampling.draw import draw
from bertgan.ports import Batch, Cut, Floats, Ints, Keys

State = tuple[Array, list[Cache]]

# A CPU scores this many tokens at a time, against few enough words to stay in its cache.
_TOKENS_ON_CPU, _WORDS_IN_CACHE = 512, 2048


@guarded
class JaxCausalModel:
    """A left-to-right model, to sample from or to score with."""

    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model, self._device = load(CausalLM, folder, device), device

    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        samples, length = keys.shape
        if tuning.on_gpu(self._device):
            shape = bucket(Shape(samples, length, 1), self._model.positions.shape[0])
            keys = grown(keys, (shape.rows, shape.width))
        ids = _sample(self._model, start, keys, temperature, top_k=top_k)
        return np.asarray(ids)[:samples, :length]

    def log_probs(self, batch: Batch) -> Floats:
        packed, words = Packed(batch, self._device, _TOKENS_ON_CPU), self._model.words.shape[0]
        if not tuning.on_gpu(self._device):
            words = min(words, _WORDS_IN_CACHE)
        outputs = [_log_probs(self._model, chunk, words) for chunk in packed.chunks]
        return packed.collect(outputs, np.arange(batch.ids.shape[1] - 1))


@partial(tuning.jit, static_argnames="top_k")
def _sample(model: CausalLM, start: int, keys: Array, temperature: float, *, top_k: int) -> Array:
    samples, length = keys.shape
    empty = jnp.zeros((samples, length, model.words.shape[1]))

    def step(state: State, position: Array) -> tuple[State, Array]:
        tokens, caches = state
        visible = (jnp.arange(length) <= position)[None, None]
        x, caches = model(tokens[:, None], position, visible, caches, position)
        logits = contract("bsh,vh->bsv", x, model.head)
        tokens = draw(logits[:, 0], keys[:, position], temperature, Cut(top_k), ARRAYS)
        return (tokens, caches), tokens

    state = jnp.full(samples, start, jnp.int32), [(empty, empty)] * len(model.blocks)
    return jax.lax.scan(step, state, jnp.arange(length))[1].T


@partial(tuning.jit, static_argnames="words")
def _log_probs(model: CausalLM, chunk: Chunk, words: int) -> Array:
    """``[rows, width]``: at each token, the log-probability of the next.

    Only the logits of so many ``words`` exist at a time.
    """
    (x, _), head = model(chunk.ids, chunk.positions, jnp.tril(chunk.visible())), model.head

    def total(first: Array) -> Array:
        start = jnp.minimum(first, len(head) - words)  # the last piece overlaps the one before
        logits = contract("bsh,vh->bsv", x, jax.lax.dynamic_slice_in_dim(head, start, words))
        return jax.nn.logsumexp(logits, -1, where=start + jnp.arange(words) >= first)

    totals = jax.nn.logsumexp(jax.lax.map(total, jnp.arange(0, len(head), words)), 0)
    return (x * head[jnp.roll(chunk.ids, -1, 1)]).sum(-1) - totals
