"""Writing from left to right with a key-value cache. Batches are padded to a few shapes."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.attention import Cache
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS, decoded, exactly
from bertgan.backends.jax.stages import at_precision
from bertgan.backends.packing import Tokens
from bertgan.backends.shapes import DECODING_STEPS_ON_GPU, FIRST_ROOM, doubled, grown, near
from bertgan.domain.decoding.copying import copy_logits
from bertgan.ports.decoder import Beams, DecodingStep, Extension, Prompts, StepInputs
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
    def __init__(self, model: MaskedLM, prompts: Prompts, precision: str, on_gpu: bool) -> None:
        self._model, batch = at_precision(model, precision), prompts.batch
        self.steps_at_once = DECODING_STEPS_ON_GPU if on_gpu else 1
        self._count, self._width = batch.ids.shape
        rows = doubled(self._count, 1) if self._count <= _FEW else near(self._count, _FEW)
        shape = rows, min(model.encoder.room, near(self._width, 16))
        tokens = grown(prompts.tokens, (rows, len(prompts.head.words) + shape[1]))
        given = tokens, grown(prompts.choices, shape, -1), grown(batch.lengths, (rows,), 1)
        self._prompts, self._cache = _read(self._model, prompts.head.bonuses, *given)

    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        (rows, width), (steps, count) = self._prompts.choices.shape, inputs.sites.shape
        sites, written = inputs.sites + width - self._width, beams.visible[..., self._width :]
        size = width + doubled(int(sites.max()) + 1 - width, FIRST_ROOM * count)
        if more := size - self._cache[0].keys.shape[2]:
            self._cache = _longer(self._cache, more)
        visible = grown(beams.visible[..., : self._width], (rows, count, size))
        visible[: self._count, :, width : width + written.shape[2]] = written
        tokens, log_probs = (grown(each, (rows, count)) for each in beams[:2])
        matched, covered = (grown(each, (rows, count, width)) for each in beams[3:])
        beams = Beams(tokens, log_probs, visible, matched, covered)
        allowed = steps, rows, inputs.allowed.shape[2], self._prompts.tokens.shape[1]
        shapes = sites.shape, (steps, rows), (steps, rows, count), allowed
        inputs = StepInputs(*map(grown, inputs._replace(sites=sites), shapes))
        self._cache, taken = _extend(self._cache, self._model, self._prompts, beams, inputs, step)
        found = Extension(*(np.asarray(each)[:, : self._count] for each in taken))
        # A choice in the padding has no chance, and so is taken only by a beam that has finished.
        return found._replace(choices=np.where(np.isfinite(found.log_probs), found.choices, 0))


@tuning.jit
def _read(
    model: MaskedLM, bonuses: Array, tokens: Array, choices: Array, lengths: Array
) -> tuple[_Read, list[Cache]]:
    positions, cache = jnp.arange(choices.shape[1]), model.encoder.new_cache(*choices.shape)
    outputs, ids = jnp.r_[tokens[0, : -len(positions)], bonuses], tokens[:, -len(positions) :]
    x = model.encoder(Tokens(ids, positions), positions < lengths[:, None, None, None], cache)
    return _Read(tokens, choices, x, model.decoder[outputs], model.head.bias[outputs]), cache


@partial(tuning.jit, static_argnames="more")
def _longer(cache: list[Cache], more: int) -> Any:
    return jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, 0), (0, more), (0, 0))), cache)


def _probs(
    model: MaskedLM,
    prompts: _Read,
    cache: list[Cache],
    inputs: StepInputs,
    beams: Beams,
    masks: Any,
) -> Array:
    """Return the probability of each choice, as ``[prompts, beams, choices]``."""
    tokens = Tokens(beams.tokens, inputs.positions[:, None], jnp.ones_like(beams.tokens))
    x = model.head(model.encoder(tokens, masks, cache, at=inputs.sites[0]))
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
    model: MaskedLM,
    prompts: _Read,
    beams: Beams,
    inputs: StepInputs,
    step: DecodingStep,
) -> tuple[list[Cache], Extension]:
    def take(state: tuple[list[Cache], Beams], each: StepInputs) -> tuple[Any, Extension]:
        cache, beams = state
        probs = partial(_probs, model, prompts, cache, each)
        beams, chosen = step(beams, each, prompts.tokens, probs, ARRAYS)
        return (cache, beams), chosen

    (cache, _), taken = jax.lax.scan(take, (cache, beams), inputs)
    return cache, taken
