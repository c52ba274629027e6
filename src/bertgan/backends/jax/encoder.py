"""The Encoder port."""

from pathlib import Path

import jax
import numpy as np

from bertgan.backends.jax.bert import Encoder
from bertgan.backends.jax.layers import Dropout
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.memory import reports_memory
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.ports import Batch, Floats


class JaxEncoder:
    """A model of BERT's families, without its head."""

    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model, self._device = load(Encoder, folder, device), device

    @reports_memory
    def states(self, batch: Batch) -> Floats:
        packed = Packed(batch, self._device)
        outputs = [_states(self._model, chunk) for chunk in packed.chunks]
        return packed.collect(outputs, np.arange(batch.ids.shape[1])[None])


@jax.jit
def _states(model: Encoder, chunk: Chunk) -> jax.Array:
    return model(model.words[chunk.ids], chunk.positions, chunk.visible(), Dropout())
