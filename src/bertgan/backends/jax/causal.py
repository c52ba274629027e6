"""The Baseline and Judge ports, for GPT and GPT-2."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.attention import Cache
from bertgan.backends.jax.gpt import CausalLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS, decoded
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.passes import packed_for
from bertgan.backends.jax.stages import Stages
from bertgan.backends.packing import Tokens
from bertgan.backends.shapes import Shape, bucket, grown
from bertgan.domain.sampling.draw import draw
from bertgan.ports.sampler import Cut
from bertgan.ports.text import Batch, Floats, Ints, Keys

State = tuple[Array, list[Cache]]

# A CPU computes the logits of this many words at a time, so that they stay in its cache.
_WORDS_IN_CACHE = 2048


@guarded
class JaxCausalModel:
    """A left-to-right model, to sample from or to score with."""

    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model, self._device = load(CausalLM, folder, device), device

    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        samples, length = keys.shape
        if tuning.on_gpu(self._device):
            shape = bucket(Shape(samples, length, 1), self._model.encoder.room)
            keys = grown(keys, (shape.rows, shape.width))
        ids = _sample(self._model, start, keys, temperature, top_k=top_k)
        return np.asarray(ids)[:samples, :length]

    def log_probs(self, batch: Batch) -> Floats:
        model, stages = self._model, Stages("float32", learning=False)
        packed, words = packed_for(model.encoder, batch, causal=True), model.decoder.shape[0]
        states = model.encoder(packed.tokens, packed.visible, run=stages)
        words = words if tuning.on_gpu(self._device) else min(words, _WORDS_IN_CACHE)
        found = stages(
            _next_log_probs, (model.head, model.decoder), states, packed.tokens.ids, words=words
        )
        return packed.unpacked(np.asarray(found))[:, :-1]


@partial(tuning.jit, static_argnames="top_k")
def _sample(model: CausalLM, start: int, keys: Array, temperature: float, *, top_k: int) -> Array:
    samples, length = keys.shape

    def step(state: State, position: Array) -> tuple[State, Array]:
        tokens, cache = state
        visible = (jnp.arange(length) <= position)[None, None, None]
        x = model.encoder(Tokens(tokens[:, None], position), visible, cache, at=position)
        logits = decoded(model.head(x[:, 0]), model.decoder, None)
        tokens = draw(logits, keys[:, position], temperature, Cut(top_k), ARRAYS)
        return (tokens, cache), tokens

    state = jnp.full(samples, start, jnp.int32), model.encoder.new_cache(samples, length)
    return jax.lax.scan(step, state, jnp.arange(length))[1].T


def _next_log_probs(weights: Any, states: Array, ids: Array, words: int) -> Array:
    """Return the log-probability of each next token, from ``words`` logits per token at a time."""
    x, decoder = weights[0](states), weights[1][...]

    def total(first: Array) -> Array:
        start = jnp.minimum(first, len(decoder) - words)  # the last piece overlaps the one before
        logits = decoded(x, jax.lax.dynamic_slice_in_dim(decoder, start, words), None)
        return jax.nn.logsumexp(logits, -1, where=start + jnp.arange(words) >= first)

    totals = jax.nn.logsumexp(jax.lax.map(total, jnp.arange(0, len(decoder), words)), 0)
    found: Array = (x * decoder[jnp.roll(ids, -1)]).sum(-1) - totals
    return found
