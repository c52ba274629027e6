"""The Classifier and Encoder ports, for BERT's families."""

from pathlib import Path

import jax
import numpy as np

from bertgan.backends.jax.bert import Classifier, Encoder, Pooler
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.passes import packed_for
from bertgan.backends.jax.stages import Stages
from bertgan.ports.text import Batch, Floats

_STAGES = Stages("float32", learning=False)


@guarded
class JaxClassifier:
    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model = load(lambda stored: Classifier(stored, stored.tensors.labels), folder, device)

    def logits(self, batch: Batch) -> Floats:
        packed = packed_for(encoder := self._model.encoder, batch)
        states = encoder(packed.tokens, packed.visible, sites=packed.starts(), run=_STAGES)
        return np.asarray(_STAGES(Pooler.__call__, self._model.pooler, states))[: len(batch.ids)]


@guarded
class JaxEncoder:
    def __init__(self, folder: Path, device: jax.Device) -> None:
        self._model = load(Encoder, folder, device)

    def states(self, batch: Batch) -> Floats:
        packed = packed_for(self._model, batch)
        return packed.unpacked(np.asarray(self._model(packed.tokens, packed.visible, run=_STAGES)))
