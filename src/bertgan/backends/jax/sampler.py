"""The Sampler port."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.layers import Dropout
from bertgan.backends.jax.memory import reports_memory
from bertgan.backends.jax.training import at_precision
from bertgan.domain.noise import gumbel
from bertgan.ports import Chains, Plan

State = tuple[Array, Array]
Step = tuple[Array, Array, Array]


def draw(logits: Array, keys: Array, temperature: Array | float, top_k: int | None) -> Array:
    """One token id for each key, by Gumbel-max. ``logits`` has one more axis than ``keys``."""
    if top_k is None or top_k >= logits.shape[-1]:
        ids = jnp.arange(logits.shape[-1], dtype=jnp.int32)
        return (logits / temperature + gumbel(keys[..., None], ids, jnp)).argmax(-1)
    logits, ids = jax.lax.top_k(logits, top_k)
    scores = logits / temperature + gumbel(keys[..., None], ids, jnp)
    return jnp.take_along_axis(ids, scores.argmax(-1, keepdims=True), -1)[..., 0]


class JaxSampler:
    """Samples from whichever weights ``model`` gives at the time."""

    def __init__(self, model: Callable[[], MaskedLM], device: jax.Device, precision: str) -> None:
        self._model, self._device, self._precision = model, device, precision

    @reports_memory
    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        width = chains.ids.shape[1]
        present = np.arange(width) < plan.start.lengths[:, None]
        start = chains.ids.astype(np.int32), chains.log_probs.astype(np.float32)
        state = jax.device_put(start, self._device)
        for phase in plan.between(first, stop):
            # Site −1 becomes one past the end, where a write is dropped.
            sites = (phase.sites % (width + 1)).astype(np.int32)
            temperatures = phase.temperatures.astype(np.float32)
            state = _run_phase(
                self._model(),
                state,
                (sites.swapaxes(0, 1), phase.keys.swapaxes(0, 1), temperatures),
                present,
                plan.allowed,
                mask=plan.mask,
                top_k=phase.top_k,
                precision=self._precision,
            )
        return Chains(*jax.device_get(state))


@partial(jax.jit, static_argnames=("mask", "top_k", "precision"))
def _run_phase(
    model: MaskedLM,
    state: State,
    steps: Step,
    present: Array,
    allowed: Array,
    *,
    mask: int | None,
    top_k: int | None,
    precision: str,
) -> State:
    model = at_precision(model, precision)
    samples, width = present.shape
    rows = jnp.arange(samples)[:, None]

    def step(state: State, inputs: Step) -> tuple[State, None]:
        (ids, log_probs), (sites, keys, temperature) = state, inputs  # sites: [samples, sites]
        if mask is not None:
            ids = ids.at[rows, sites].set(mask, mode="drop")
        logits = model(ids, jnp.arange(width), present[:, None], Dropout(), sites % width)
        drawn = draw(jnp.where(allowed, logits, -jnp.inf), keys, temperature, top_k)
        chosen = jnp.take_along_axis(jax.nn.log_softmax(logits), drawn[..., None], -1)[..., 0]
        ids = ids.at[rows, sites].set(drawn, mode="drop")
        return (ids, log_probs.at[rows, sites].set(chosen, mode="drop")), None

    return jax.lax.scan(step, state, steps)[0]
