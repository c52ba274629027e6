"""A Hugging Face encoder, as a function from texts to vectors of unit length."""

from collections.abc import Sequence

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.models.framed import WindowedTexts
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.ports import Backend
from bertgan.ports.store import Progress
from bertgan.ports.text import Floats


class Embedder:
    """Embeds each text by mean pooling of its last hidden states, normalised to unit length."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend, progress: Progress) -> None:
        self._texts = WindowedTexts(checkpoint, backend, "embedder")
        self._model = backend.encoder(checkpoint.folder)
        self._progress = progress

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        if texts and self._texts.mostly_known(texts).mean() < 0.5:
            raise BertganError(
                "The embedder does not know the tokens of most of these texts, so they would all "
                "look alike. Use one that was trained on their language."
            )
        done = 0

        def means(rows: list[list[int]]) -> list[Floats]:
            nonlocal done
            states = self._model.states(pad(rows))
            done += len(rows)
            self._progress("embedding", min(done, len(texts)), len(texts))
            return [each[: len(row)].mean(0) for each, row in zip(states, rows, strict=True)]

        return [mean / np.linalg.norm(mean) for mean in self._texts.means(means, texts)]
