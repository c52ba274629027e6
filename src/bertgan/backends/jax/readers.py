"""The Classifier and Encoder ports, for BERT's families."""

from functools import partial
from pathlib import Path

import jax
import numpy as np

from bertgan.adapters.huggingface import weights
from bertgan.backends.jax import tuning
from bertgan.backends.jax.bert import Classifier, Encoder
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.ports import Batch, Floats


@guarded
class JaxClassifier:
    def __init__(self, folder: Path, device: jax.Device) -> None:
        # transformers leaves the labels out of config.json if they are its default two.
        labels = len(weights.read_config(folder).get("id2label", range(2)))
        self._model, self._device = load(partial(Classifier, labels=labels), folder, device), device

    def logits(self, batch: Batch) -> Floats:
        packed = Packed(batch, self._device)
        outputs = [_logits(self._model, chunk) for chunk in packed.chunks]
        return packed.collect(outputs, np.zeros((1, 1), int))[:, 0]


@guarded
class JaxEncoder:
    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model, self._device = load(Encoder, folder, device), device

    def states(self, batch: Batch) -> Floats:
        packed = Packed(batch, self._device)
        outputs = [_states(self._model, chunk) for chunk in packed.chunks]
        return packed.collect(outputs, np.arange(batch.ids.shape[1])[None])


@tuning.jit
def _logits(model: Classifier, chunk: Chunk) -> jax.Array:
    return model.pooler(model.encoder(chunk.ids, chunk.positions, chunk.visible()))


@tuning.jit
def _states(model: Encoder, chunk: Chunk) -> jax.Array:
    return model(chunk.ids, chunk.positions, chunk.visible())
