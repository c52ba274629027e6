"""Running a classifier or an embedder over texts of any length, in batches."""

from collections.abc import Callable, Sequence

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import WindowTokenizer
from bertgan.adapters.progress import warn
from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.evaluation import mostly_known
from bertgan.ports import Backend
from bertgan.ports.text import Bools, Floats

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 256


class WindowedTexts:
    """Splits long texts into windows, and averages a model's outputs over each text's windows.

    ``role`` is the model's name in error messages: ``classifier`` or ``embedder``.
    """

    def __init__(self, checkpoint: Checkpoint, backend: Backend, role: str) -> None:
        embeddings = checkpoint.config.get("vocab_size")
        self._tokenizer = WindowTokenizer(checkpoint.folder, embeddings, checkpoint.positions)
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = AdaptiveBatchSize(size, f"Use a smaller {role}, or the device cpu.", warn)

    def mostly_known(self, texts: Sequence[str]) -> Bools:
        """Return, for each text, whether most of its tokens are in the model's vocabulary."""
        tokenizer = self._tokenizer
        return np.array([mostly_known(ids, tokenizer.unknown) for ids in tokenizer.encode(texts)])

    def means(
        self, forward: Callable[[list[list[int]]], list[Floats]], texts: Sequence[str]
    ) -> list[Floats]:
        """Return each text's mean of ``forward``'s outputs over its windows, weighted by length."""
        windows = self._tokenizer.windows(texts)
        found = iter(
            by_length(self._batches, forward, [ids for rows in windows for ids in rows], len)
        )
        return [
            np.average([next(found) for _ in rows], 0, [len(ids) for ids in rows])
            for rows in windows
        ]
