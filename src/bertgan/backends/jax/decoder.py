"""Writing from left to right with a key-value cache. Batches are padded to a few shapes."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.attention import Cache
from bertgan.backends.jax.gpt import CausalLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS, decoded, exactly
from bertgan.backends.jax.stages import at_precision
from bertgan.backends.packing import Tokens
from bertgan.backends.shapes import DECODING_STEPS_ON_GPU, FIRST_ROOM, doubled, grown, near
from bertgan.domain.decoding.copying import copy_logits
from bertgan.ports.decoder import Beams, DecodingStep, Extension, Prompts, Queries, StepInputs
from bertgan.ports.rows import Alignment

# Beyond so many prompts, padding to a power of two would cost more than compiling.
_FEW = 128


class _Read(NamedTuple):
    """Prompts, with their last hidden states, and the rows of the decoder that the head uses."""

    tokens: Array
    choices: Array
    states: Array
    weight: Array
    bias: Array


@guarded
class JaxDecoder:
    def __init__(self, model: Any, prompts: Prompts, precision: str, on_gpu: bool) -> None:
        self._model, batch = at_precision(model, precision), prompts.batch
        self.steps_at_once = DECODING_STEPS_ON_GPU if on_gpu else 1
        self._count, self._width = batch.ids.shape
        rows = doubled(self._count, 1) if self._count <= _FEW else near(self._count, _FEW)
        shape = rows, min(model.encoder.room, near(self._width, 16))
        self._shape, copying = shape, None
        if (head := prompts.head) and prompts.choices is not None:
            copying = head.words, head.bonuses, grown(prompts.choices, shape, -1)
        # A row needs a token to attend to. The beams do not see one that is added here.
        lengths = grown(batch.lengths, (rows,)).clip(1)
        self._prompts, self._cache = _read(self._model, grown(batch.ids, shape), lengths, copying)

    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        (rows, width), (steps, _, count) = self._shape, inputs.keys.shape
        sites, written = inputs.sites + width - self._width, beams.visible[..., self._width :]
        size = width + doubled(int(sites.max()) + 1 - width, FIRST_ROOM * count)
        if more := size - self._cache[0].keys.shape[2]:
            self._cache = _longer(self._cache, more)
        visible = grown(beams.visible[..., : self._width], (rows, count, size))
        visible[: self._count, :, width : width + written.shape[2]] = written
        tokens, log_probs = (grown(each, (rows, count)) for each in beams[:2])
        matched, covered = (grown(each, (rows, count, width)) for each in beams[3:])
        beams = Beams(tokens, log_probs, visible, matched, covered)
        _, own, each_beam, choices = inputs.allowed.shape
        choices = self._prompts.tokens.shape[1] if self._prompts else choices
        allowed = steps, rows if own > 1 else 1, each_beam, choices
        shapes = sites.shape, (steps, rows), (steps, rows, count), allowed
        inputs = StepInputs(*map(grown, inputs._replace(sites=sites), shapes))
        self._cache, taken = _extend(self._cache, self._model, self._prompts, beams, inputs, step)
        found = Extension(*(np.asarray(each)[:, : self._count] for each in taken))
        # A choice in the padding has no chance, and so is taken only by a beam that has finished.
        return found._replace(choices=np.where(np.isfinite(found.log_probs), found.choices, 0))


@tuning.jit
def _read(model: Any, ids: Array, lengths: Array, copying: Any) -> tuple[_Read | None, list[Cache]]:
    positions, cache = jnp.arange(ids.shape[1]), model.encoder.new_cache(*ids.shape)
    visible = positions < lengths[:, None, None, None]
    if isinstance(model, CausalLM):
        visible &= positions <= positions[:, None]
    x = model.encoder(Tokens(ids, positions), visible, cache)
    if copying is None:
        return None, cache
    words, bonuses, choices = copying
    tokens, outputs = jnp.c_[jnp.tile(words, (len(ids), 1)), ids], jnp.r_[words, bonuses]
    return _Read(tokens, choices, x, model.decoder[outputs], model.head.bias[outputs]), cache


@partial(tuning.jit, static_argnames="more")
def _longer(cache: list[Cache], more: int) -> Any:
    return jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, 0), (0, more), (0, 0))), cache)


def _probs(
    model: Any,
    prompts: _Read | None,
    cache: list[Cache],
    inputs: StepInputs,
    beams: Beams,
    queries: Queries,
) -> Array:
    """Return the probability of each choice, as ``[prompts, beams, choices]``."""
    tokens = Tokens(queries.ids, queries.positions, jnp.ones_like(queries.ids))
    x = model.encoder(tokens, queries.masks, cache, at=inputs.sites[0])
    x = model.head(x[:, -beams.tokens.shape[1] :])
    if prompts is None:
        return jax.nn.softmax(decoded(x, model.decoder, model.head.bias))
    words = prompts.tokens.shape[1] - prompts.choices.shape[1]
    logits = decoded(x, prompts.weight, prompts.bias)
    products = exactly("bsh,bph->bsp", x, prompts.states) / x.shape[-1] ** 0.5
    alignment, copyable = Alignment(beams.matched, beams.covered), prompts.choices[:, None] >= 0
    copied = copy_logits(products, logits[..., words:], alignment, copyable, jnp)
    probs = jax.nn.softmax(jnp.concatenate([logits[..., :words], copied], -1))
    add: Any = jax.vmap(lambda x, at, more: x.at[:, at].add(more))
    merged: Array = add(probs.at[..., words:].set(0), prompts.choices.clip(0), probs[..., words:])
    return merged


@partial(tuning.jit, donate_argnums=0, static_argnames="step")
def _extend(
    cache: list[Cache],
    model: Any,
    prompts: _Read | None,
    beams: Beams,
    inputs: StepInputs,
    step: DecodingStep,
) -> tuple[list[Cache], Extension]:
    def take(state: tuple[list[Cache], Beams], each: StepInputs) -> tuple[Any, Extension]:
        cache, beams = state
        probs = partial(_probs, model, prompts, cache, each)
        beams, chosen = step(beams, each, prompts and prompts.tokens, probs, ARRAYS)
        return (cache, beams), chosen

    (cache, _), taken = jax.lax.scan(take, (cache, beams), inputs)
    return cache, taken
