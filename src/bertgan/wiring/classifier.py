"""A Hugging Face sequence classifier, as a function from texts to their labels' logits."""

from collections.abc import Sequence

import numpy as np

from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.huggingface import checkpoints
from bertgan.ports import Backend, Floats
from bertgan.wiring.framed import FramedTexts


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
        self._texts = FramedTexts(checkpoint, backend, "classifier")
        self._model = backend.classifier(checkpoint.folder)
        self._pad: int = checkpoint.config.get("pad_token_id") or 0

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        return self._texts.map(self._logits, texts)

    def _logits(self, rows: list[list[int]]) -> list[Floats]:
        logits = self._model.logits(pad(rows, self._pad))
        # A lone logit, such as a discriminator's, is that of yes against 0 for no.
        return list(logits if logits.shape[1] > 1 else np.pad(logits, ((0, 0), (1, 0))))
