"""Whole texts through a model, a batch at a time, as a classifier and an embedder both need."""

from collections.abc import Callable, Sequence

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import FramedTokens
from bertgan.adapters.progress import warn
from bertgan.domain.asking import by_length
from bertgan.domain.evaluation import legible
from bertgan.domain.halving import Halving
from bertgan.ports import Backend, Bools, Floats

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 256


class FramedTexts:
    """``role`` is what a message calls the model. A long text is read in windows."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend, role: str) -> None:
        embeddings = checkpoint.config.get("vocab_size")
        self._tokenizer = FramedTokens(checkpoint.folder, embeddings, checkpoint.positions)
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = Halving(size, f"Use a smaller {role}, or the device cpu.", warn)

    def legible(self, texts: Sequence[str]) -> Bools:
        """Which of the texts the model knows most tokens of."""
        tokenizer = self._tokenizer
        return np.array([legible(ids, tokenizer.unknown) for ids in tokenizer.encode(texts)])

    def means(
        self, ask: Callable[[list[list[int]]], list[Floats]], texts: Sequence[str]
    ) -> list[Floats]:
        """For each text, the mean of what ``ask`` gives for its windows, weighted by length."""
        windows = self._tokenizer.windows(texts)
        found = iter(by_length(self._batches, ask, [ids for rows in windows for ids in rows], len))
        return [
            np.average([next(found) for _ in rows], 0, [len(ids) for ids in rows])
            for rows in windows
        ]
