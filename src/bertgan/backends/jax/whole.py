"""The generator and the discriminator on a GPU, where a training step is one jitted program."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.backends import passes
from bertgan.backends.jax.discriminator import JaxDiscriminator, logits_of
from bertgan.backends.jax.encoder import scanning
from bertgan.backends.jax.generator import JaxGenerator
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import Dropouts
from bertgan.backends.jax.log_probs import log_probs
from bertgan.backends.jax.memory import total_memory
from bertgan.backends.jax.programs import Part, Programs
from bertgan.backends.packing import BUCKETS, Packed, split_key
from bertgan.backends.passes import DiscriminatorPass, GeneratorPass
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Learnt, LogProbs, Pending, Update
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch, Floats


@guarded
class WholeGenerator(JaxGenerator):
    """No forward pass is kept between programs. It is repeated with the same dropout masks."""

    sizes = BUCKETS

    def log_probs(self, rows: Rows, top_k: int = 0, keep: bool = False) -> LogProbs:
        parts, inputs = zip(*self._passes(rows), strict=True)
        reading = (Part(_read, (top_k,)),) * len(inputs)
        if not self._programs.admit(reading, inputs):
            return super().log_probs(rows, top_k)
        found = zip(parts, jax.device_get(self._programs.read(reading, inputs)), strict=True)
        kept = ([array[: len(part.sites)] for array in each[::-1]] for part, each in found)
        return LogProbs(*map(np.concatenate, zip(*kept, strict=True)))

    def learn(self, batches: Sequence[Rows], update: Update) -> Learnt | Pending:
        found = [(n, each) for n, rows in enumerate(batches) for _, each in self._passes(rows)]
        owners, inputs = zip(*found, strict=True)
        if not self._programs.admit(parts := (Part(_generator_loss),) * len(inputs), inputs):
            return super().learn(batches, update)
        figures = self._programs.step(parts, inputs, update)

        def read() -> Learnt:
            losses, norm = jax.device_get(figures)
            return Learnt(np.bincount(owners, losses).tolist(), float(norm))

        return Pending(read)

    @cached_property
    def _programs(self) -> Programs:
        return Programs(self._learner, self._training)

    @cached_property
    def _memory(self) -> int:
        return total_memory(self._learner.device)

    def _pieces(self, rows: Rows) -> list[Rows]:
        return [part for part, _ in self._passes(rows)]

    def _passes(self, rows: Rows) -> list[tuple[Rows, GeneratorPass]]:
        return passes.generator_passes(rows, len(self._learner.model.encoder.feeds), self._memory)


@guarded
class WholeDiscriminator(JaxDiscriminator):
    sizes = BUCKETS

    def score(self, batch: Batch) -> Floats:
        inputs, unpadded = self._pass(passes.unlabelled(batch), None)
        if not self._programs.admit(parts := (self._reading(batch),), (inputs,)):
            return super().score(batch)
        found: Floats = unpadded(np.asarray(self._programs.read(parts, (inputs,))[0]))
        return found

    def step(
        self,
        terms: Sequence[Term],
        update: Update,
        *,
        dropout: int | None = None,
        then: Batch | None = None,
    ) -> list[Floats]:
        every = [self._pass(term, split_key(dropout, n)) for n, term in enumerate(terms)]
        every += [self._pass(passes.unlabelled(then), None)] if then else []
        inputs, unpadding = zip(*every, strict=True)
        parts = tuple(
            Part(_discriminator_loss, (self._count(term.batch), term.loss), term.clip)
            for term in terms
        )
        after = (self._reading(then),) if then else ()
        if not self._programs.admit(parts + after, inputs):
            return super().step(terms, update, dropout=dropout, then=then)
        found, _ = jax.device_get(self._programs.step(parts, inputs, update, after))
        return [unpadded(logits) for unpadded, logits in zip(unpadding, found, strict=True)]

    @cached_property
    def _programs(self) -> Programs:
        return Programs(self._learner, self._precision)

    def _pass(self, term: Term, dropout: int | None) -> tuple[DiscriminatorPass, Any]:
        return passes.discriminator_pass(term, Packed(term.batch, BUCKETS), self._keys(dropout))

    def _reading(self, batch: Batch) -> Part:
        return Part(_logits, (self._count(batch),))


def _read(model: Any, inputs: GeneratorPass, top_k: int) -> tuple[Array, Array]:
    return log_probs(model, *inputs[:3], top_k, Dropouts(inputs.keys), scanning)


def _generator_loss(model: Any, inputs: GeneratorPass) -> tuple[Array, Array]:
    loss = -(_read(model, inputs, 0)[0] * inputs.weights).sum()
    return loss, loss


def _logits(model: Any, inputs: DiscriminatorPass, count: int) -> Array:
    return logits_of(model, inputs, scanning, count)


def _discriminator_loss(
    model: Any, inputs: DiscriminatorPass, count: int, loss: Any
) -> tuple[Array, Array]:
    logits = _logits(model, inputs, count)
    return (inputs.weights * loss(logits, inputs.labels, jnp)).sum(), logits
