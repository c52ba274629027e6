"""A Hugging Face encoder, as a function from texts to vectors of unit length."""

from collections.abc import Sequence

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.models.framed import FramedTexts
from bertgan.domain.text.batching import pad
from bertgan.ports import Backend, Floats, Progress


class Embedder:
    """A text's vector is the mean of its last hidden states. Only a long text's start is read."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend, progress: Progress) -> None:
        self._texts = FramedTexts(checkpoint, backend, "embedder")
        self._model, self._progress = backend.encoder(checkpoint.folder), progress

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        done = 0

        def vectors(rows: list[list[int]]) -> list[Floats]:
            nonlocal done
            states = self._model.states(pad(rows))
            sums = np.array(
                [each[: len(row)].sum(0) for each, row in zip(states, rows, strict=True)]
            )
            done += len(rows)
            self._progress("embedding", done, len(texts))
            return list(sums / np.linalg.norm(sums, axis=1, keepdims=True))

        return self._texts.map(vectors, texts)
