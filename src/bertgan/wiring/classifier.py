"""A Hugging Face sequence classifier, as a function from texts to their labels' logits."""

from collections.abc import Sequence

import numpy as np

from bertgan.domain.asking import by_length
from bertgan.domain.halving import Halving
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.huggingface import checkpoints
from bertgan.huggingface.tokenizers import FramedTokens
from bertgan.ports import Backend, Floats
from bertgan.progress import warn

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 256


class Labeller:
    """Gives each text's logit for every label. It reads only the start of a long text."""

    def __init__(self, name: str, backend: Backend) -> None:
        checkpoint = checkpoints.fetch(name)
        kinds = " ".join(checkpoint.config.get("architectures") or ())
        if kinds and "ForSequenceClassification" not in kinds:
            raise BertganError(
                f"{name} is a {kinds}, which does not label whole texts. Use a classifier such as "
                "distilbert/distilbert-base-uncased-finetuned-sst-2-english."
            )
        embeddings = checkpoint.config.get("vocab_size")
        self._tokenizer = FramedTokens(checkpoint.folder, embeddings, checkpoint.positions)
        self._model = backend.classifier(checkpoint.folder)
        self._pad: int = checkpoint.config.get("pad_token_id") or 0
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = Halving(size, "Use a smaller classifier, or the device cpu.", warn)

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        return by_length(self._batches, self._logits, self._tokenizer.framed(texts), len)

    def _logits(self, rows: list[list[int]]) -> list[Floats]:
        logits = self._model.logits(pad(rows, self._pad))
        # A lone logit, such as a discriminator's, is that of yes against 0 for no.
        return list(logits if logits.shape[1] > 1 else np.pad(logits, ((0, 0), (1, 0))))
