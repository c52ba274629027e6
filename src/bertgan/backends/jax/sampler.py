"""The Sampler port, on JAX."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.attention import Lengths
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.decoder import JaxDecoder
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import ARRAYS
from bertgan.backends.jax.passes import forward, on_host
from bertgan.backends.jax.stages import Stages, at_precision
from bertgan.backends.shapes import bucket_of, cropped, grown, padded
from bertgan.domain.rows import at_sites
from bertgan.domain.sampling.draw import draw
from bertgan.domain.training.proposals import by_sentence
from bertgan.ports.decoder import Prompts
from bertgan.ports.sampler import Chains, Cut, Phase, Plan, Proposal
from bertgan.ports.text import Batch, Ints

State = tuple[Array, Array]
Step = tuple[Array, Array, Array]

# On a GPU, one compiled program runs any number of steps up to this limit.
_STEPS = 10


@guarded
class JaxSampler:
    """Samples from the current weights, which the function ``model`` returns."""

    def __init__(self, model: Callable[[], MaskedLM], device: jax.Device, precision: str) -> None:
        self._model, self._device, self._precision = model, device, precision

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        if not tuning.on_gpu(self._device):
            return self._run(_compiled, plan, chains, plan.between(first, stop), None)
        encoder = self._model().encoder
        shape = bucket_of(plan, encoder.room)
        part, larger = padded(plan, chains, first, stop, shape)

        def way(program: Callable[..., State]) -> Callable[[], Chains]:
            slices = (part.between(n, n + _STEPS) for n in range(0, part.steps, _STEPS))
            return lambda: self._run(program, part, larger, chain(*slices), _STEPS)

        head = encoder.words.shape[1] // encoder.attentions[0].heads
        if not shape.small and self._precision == "bfloat16" and head % 8 == 0 and head <= 128:
            after = tuning.CUDNN(way(partial(_compiled, cudnn=True)), way(_compiled))
        else:
            after = way(_compiled)()
        return cropped(after, chains)

    def begin(self, prompts: Prompts) -> JaxDecoder:
        return JaxDecoder(self._model(), prompts, self._precision, tuning.on_gpu(self._device))

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        rows, inside = at_sites(batch, sites, include)
        found = forward(self._model(), rows, top_k, Stages(self._precision, learning=False))
        return by_sentence(on_host(found, rows), inside)

    def _run(
        self,
        program: Callable[..., State],
        plan: Plan,
        chains: Chains,
        phases: Iterable[Phase],
        room: int | None,
    ) -> Chains:
        """Run the phases, each padded to ``room`` steps unless that is ``None``."""
        width = chains.ids.shape[1]
        present = np.arange(width) < plan.start.lengths[:, None]
        start = chains.ids.astype(np.int32), chains.log_probs.astype(np.float32)
        state = jax.device_put(start, self._device)
        for phase in phases:
            # Site −1 becomes one past the end, where a write is dropped.
            sites = (phase.sites % (width + 1)).astype(np.int32)
            temperatures = phase.temperatures.astype(np.float32)
            steps = sites.swapaxes(0, 1), phase.keys.swapaxes(0, 1), temperatures
            state = program(
                self._model(),
                state,
                tuple(grown(x, (room, *x.shape[1:])) for x in steps) if room else steps,
                len(temperatures) if room else None,
                present,
                plan.allowed,
                mask=plan.mask,
                cut=phase.cut,
                precision=self._precision,
            )
        return Chains(*jax.device_get(state))


def _run_phase(
    model: MaskedLM,
    state: State,
    steps: Step,
    count: Array | None,
    present: Array,
    allowed: Array,
    *,
    mask: int | None,
    cut: Cut | None,
    precision: str,
    cudnn: bool = False,
) -> State:
    """Return the state after the first ``count`` of the steps, or else after all of them."""
    model = at_precision(model, precision)
    samples, width = present.shape
    rows = jnp.arange(samples)[:, None]
    visible = Lengths(present.sum(1, jnp.int32)) if cudnn else present[:, None, None]

    def step(state: State, inputs: Step) -> tuple[State, None]:
        (ids, log_probs), (sites, keys, temperature) = state, inputs  # sites: [samples, sites]
        if mask is not None:
            ids = ids.at[rows, sites].set(mask, mode="drop")
        logits = model(ids, visible, sites % width)
        drawn = draw(jnp.where(allowed, logits, -jnp.inf), keys, temperature, cut, ARRAYS)
        chosen = jnp.take_along_axis(jax.nn.log_softmax(logits), drawn[..., None], -1)[..., 0]
        ids = ids.at[rows, sites].set(drawn, mode="drop")
        return (ids, log_probs.at[rows, sites].set(chosen, mode="drop")), None

    def take(index: Array, state: State) -> State:
        return step(state, jax.tree.map(lambda inputs: inputs[index], steps))[0]

    if count is None:
        return jax.lax.scan(step, state, steps)[0]
    after: State = jax.lax.fori_loop(0, count, take, state)
    return after


_compiled = tuning.jit(_run_phase, static_argnames=("mask", "cut", "precision", "cudnn"))
