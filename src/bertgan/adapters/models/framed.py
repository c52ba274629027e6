"""Whole texts through a model, a batch at a time, as a classifier and an embedder both need."""

from collections.abc import Callable, Sequence

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import FramedTokens
from bertgan.adapters.progress import warn
from bertgan.domain.asking import by_length
from bertgan.domain.halving import Halving
from bertgan.ports import Backend, Floats

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 256


class FramedTexts:
    """``role`` is what a message calls the model. Only the start of a long text is read."""

    def __init__(self, checkpoint: Checkpoint, backend: Backend, role: str) -> None:
        embeddings = checkpoint.config.get("vocab_size")
        self._tokenizer = FramedTokens(checkpoint.folder, embeddings, checkpoint.positions)
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = Halving(size, f"Use a smaller {role}, or the device cpu.", warn)

    def map(
        self, ask: Callable[[list[list[int]]], list[Floats]], texts: Sequence[str]
    ) -> list[Floats]:
        """What ``ask`` gives for each text's ids, in the texts' order."""
        return by_length(self._batches, ask, self._tokenizer.framed(texts), len)
