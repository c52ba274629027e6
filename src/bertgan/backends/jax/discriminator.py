"""The Discriminator port."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import jax
import numpy as np
import optax
from jax import Array

from bertgan.backends import weights
from bertgan.backends.jax.bert import Classifier
from bertgan.backends.jax.layers import Dropout, contract
from bertgan.backends.jax.loading import load, save
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.backends.jax.training import Learner, add, clip, dropout_key
from bertgan.ports import Batch, Floats, Ints, Update


class JaxDiscriminator:
    """BERT with one logit on its pooled output: a new ``head``, or else the checkpoint's."""

    def __init__(self, folder: Path, device: jax.Device, head: Floats | None) -> None:
        self._learner = Learner(load(Classifier, folder, device, head), device)
        self._config = weights.discriminator_config(weights.read_config(folder))

    def score(self, batch: Batch) -> Floats:
        packed = Packed(batch, self._learner.device)
        return _by_sentence(packed, [_score(self._learner.model, c) for c in packed.chunks])

    def step(
        self,
        real: Batch,
        fake: Batch,
        labels: tuple[float, float],
        update: Update,
        *,
        dropout: int | None = None,
    ) -> tuple[Floats, Floats]:
        total = self._learner.zero_gradient()
        total, real_logits = self._add_batch(total, real, labels[0], dropout, side=0)
        total, _ = clip(total, update.clip)
        total, fake_logits = self._add_batch(total, fake, labels[1], dropout, side=1)
        self._learner.step(total, update)
        return real_logits, fake_logits

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        packed = Packed(batch, self._learner.device)
        parts = zip(packed.chunks, packed.spread(candidates.astype(np.int32), sites), strict=True)
        return packed.collect([_sensitivity(self._learner.model, *part) for part in parts], sites)

    def state(self) -> dict[str, Floats]:
        return self._learner.state()

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._learner.restore(state)

    def save(self, folder: Path) -> None:
        save(self._learner.model, self._config, folder)

    def _add_batch(
        self, total: Classifier, batch: Batch, label: float, dropout: int | None, side: int
    ) -> tuple[Classifier, Floats]:
        packed, outputs = Packed(batch, self._learner.device), []
        for index, chunk in enumerate(packed.chunks):
            key = dropout_key(dropout, side, index)
            total, logits = _add_gradient(
                total, self._learner.model, chunk, float(label), 1 / len(batch.ids), key
            )
            outputs.append(logits)
        return total, _by_sentence(packed, outputs)


def _by_sentence(packed: Packed, logits: list[Array]) -> Floats:
    return packed.collect(logits, np.zeros(1, int))[:, 0]


def _sum_over_sentences(values: Array, chunk: Chunk) -> Array:
    return values.sum(where=(chunk.positions == 0) & (chunk.sentences > 0))


def _logits(model: Classifier, chunk: Chunk, key: Array | None = None) -> Array:
    return model(model.encoder.words[chunk.ids], chunk.positions, chunk.visible(), Dropout(key))


_score = jax.jit(_logits)


@partial(jax.jit, donate_argnums=0)
def _add_gradient(
    total: Classifier,
    model: Classifier,
    chunk: Chunk,
    label: float,
    share: float,
    key: Array | None,
) -> tuple[Classifier, Array]:
    def loss(model: Classifier) -> tuple[Array, Array]:
        logits = _logits(model, chunk, key)
        losses = optax.sigmoid_binary_cross_entropy(logits, label)
        return share * _sum_over_sentences(losses, chunk), logits

    gradient, logits = jax.grad(loss, has_aux=True)(model)
    return add(total, gradient), logits


@jax.jit
def _sensitivity(model: Classifier, chunk: Chunk, candidates: Array) -> Array:
    def logits(words: Array) -> Array:
        return _sum_over_sentences(model(words, chunk.positions, chunk.visible(), Dropout()), chunk)

    table = model.encoder.words
    return contract("bsh,bskh->bsk", jax.grad(logits)(table[chunk.ids]), table[candidates])
