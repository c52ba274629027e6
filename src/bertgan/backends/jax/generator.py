"""The Generator port."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bertgan.adapters.huggingface import weights
from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.answers import Rows, answer_loss, chunks
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.layers import Dropout
from bertgan.backends.jax.loading import load, save
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.backends.jax.sampler import JaxSampler, read_candidates
from bertgan.backends.jax.training import Learner, add, at_precision, dropout_key
from bertgan.ports import Batch, Floats, Ints, Pairs, Proposal, Update


@dataclass(frozen=True)
class _Handle:
    """Enough to run the pass again, with the same dropout, when its gradient is known."""

    packed: Packed
    sites: Ints
    candidates: Ints
    dropout: int | None


@reports_memory
class JaxGenerator:
    """BERT with its masked-LM head."""

    def __init__(self, folder: Path, device: jax.Device, precision: str, training: str) -> None:
        self._learner = Learner(load(MaskedLM, folder, device), device)
        self.state, self.restore = self._learner.state, self._learner.restore
        self._config = weights.read_config(folder)
        self._precision, self._training = precision, training
        self._learnt: MaskedLM | None = None

    def propose(
        self,
        batch: Batch,
        sites: Ints,
        top_k: int,
        *,
        include: Ints | None = None,
        dropout: int | None = None,
    ) -> Proposal:
        packed = Packed(batch, self._learner.device)
        extra = np.zeros((*sites.shape, 0)) if include is None else include
        parts = zip(packed.chunks, packed.spread(extra.astype(np.int32), sites), strict=True)
        outputs = [
            _propose(
                self._learner.model, chunk, ids, dropout_key(dropout, index), top_k, self._training
            )
            for index, (chunk, ids) in enumerate(parts)
        ]
        candidates, log_probs = (packed.collect(x, sites) for x in zip(*outputs, strict=True))
        return Proposal(candidates, log_probs, _Handle(packed, sites, candidates, dropout))

    def learn(
        self, batch: Batch, tokens: Ints, weights: Floats, *, dropout: int | None = None
    ) -> float:
        packed, model, losses = Packed(batch, self._learner.device), self._learner.model, []
        total, sites = self._take_gradient(), np.indices(batch.ids.shape)[1]
        fields = tokens.astype(np.int32), weights.astype(np.float32)
        parts = zip(packed.chunks, *(packed.spread(x, sites) for x in fields), strict=True)
        for index, (chunk, answers, shares) in enumerate(parts):
            places = _weighted_places(shares.ravel())
            wanted = places, answers.flat[places], shares.flat[places]
            key = dropout_key(dropout, index)
            total, loss = _learn(total, model, chunk, *wanted, key, self._training)
            losses.append(loss)
        self._learnt = total
        return float(sum(jax.device_get(losses)))

    def learn_answers(self, pairs: Pairs, *, dropout: int | None = None) -> float:
        model, total, losses = self._learner.model, self._take_gradient(), []
        for index, rows in enumerate(chunks(pairs, self._learner.device)):
            key = dropout_key(dropout, index)
            total, loss = _learn_answers(total, model, rows, pairs.words, key, self._training)
            losses.append(loss)
        self._learnt = total
        return float(sum(jax.device_get(losses)))

    def answer_loss(self, pairs: Pairs) -> float:
        model, parts = self._learner.model, chunks(pairs, self._learner.device)
        losses = [answer_loss(model, rows, pairs.words, None, self._training) for rows in parts]
        return float(sum(jax.device_get(losses)))

    def step(self, gradients: Sequence[tuple[object, Floats]], update: Update) -> float:
        model, total = self._learner.model, self._take_gradient()
        for handle, gradient in cast(Sequence[tuple[_Handle, Floats]], gradients):
            candidates = handle.packed.spread(handle.candidates, handle.sites)
            slopes = handle.packed.spread(gradient.astype(np.float32), handle.sites)
            for index, chunk in enumerate(handle.packed.chunks):
                key = dropout_key(handle.dropout, index)
                total = _add_gradient(
                    total, model, chunk, candidates[index], slopes[index], key, self._training
                )
        return self._learner.step(total, update)

    def sampler(self) -> JaxSampler:
        learner = self._learner
        return JaxSampler(lambda: learner.model, learner.device, self._precision)

    def save(self, folder: Path) -> None:
        save(self._learner.model, self._config, weights.GENERATOR, folder)

    def _take_gradient(self) -> MaskedLM:
        total, self._learnt = self._learnt, None
        return self._learner.zero_gradient() if total is None else total


def _weighted_places(weights: Floats) -> Ints:
    """The places of weight other than 0, filled up with others to one of two sizes.

    About half of the tokens are masked, so the smaller size serves nearly every chunk.
    """
    most = len(weights) * 5 // 8
    order = np.argsort(weights == 0, kind="stable").astype(np.int32)
    return order[:most] if np.count_nonzero(weights) <= most else order


def _log_probs(model: MaskedLM, chunk: Chunk, key: Array | None, precision: str) -> Array:
    model = at_precision(model, precision)
    return jax.nn.log_softmax(model(chunk.ids, chunk.positions, chunk.visible(), Dropout(key)))


@partial(jax.jit, static_argnames=("top_k", "precision"))
def _propose(
    model: MaskedLM, chunk: Chunk, include: Array, key: Array | None, top_k: int, precision: str
) -> tuple[Array, Array]:
    return read_candidates(_log_probs(model, chunk, key, precision), top_k, include)


@partial(jax.jit, donate_argnums=0, static_argnames="precision")
def _add_gradient(
    total: MaskedLM,
    model: MaskedLM,
    chunk: Chunk,
    candidates: Array,
    slopes: Array,
    key: Array | None,
    precision: str,
) -> MaskedLM:
    def loss(model: MaskedLM) -> Array:
        log_probs = _log_probs(model, chunk, key, precision)
        return (slopes * jnp.take_along_axis(log_probs, candidates, -1)).sum()

    return add(total, jax.grad(loss)(model))


@partial(jax.jit, donate_argnums=0, static_argnames="precision")
def _learn(
    total: MaskedLM,
    model: MaskedLM,
    chunk: Chunk,
    places: Array,
    tokens: Array,
    weights: Array,
    key: Array | None,
    precision: str,
) -> tuple[MaskedLM, Array]:
    def loss(model: MaskedLM) -> Array:
        model = at_precision(model, precision)
        words = model.encoder.words[chunk.ids]
        x = model.encoder(words, chunk.positions, chunk.visible(), Dropout(key))
        [logits] = model.head(x.reshape(1, -1, x.shape[-1])[:, places])
        found = jnp.take_along_axis(jax.nn.log_softmax(logits), tokens[:, None], -1)
        return -(weights * found[:, 0]).sum()

    value, gradient = jax.value_and_grad(loss)(model)
    return add(total, gradient), value


@partial(jax.jit, donate_argnums=0, static_argnames="precision")
def _learn_answers(
    total: MaskedLM, model: MaskedLM, rows: Rows, words: Array, key: Array | None, precision: str
) -> tuple[MaskedLM, Array]:
    value, gradient = jax.value_and_grad(answer_loss)(model, rows, words, key, precision)
    return add(total, gradient), value
