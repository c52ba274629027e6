"""A Hugging Face sequence classifier, as a function from texts to labels."""

from collections.abc import Sequence

from bertgan.domain.asking import by_length
from bertgan.domain.halving import Halving
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.huggingface import checkpoints
from bertgan.huggingface.tokenizers import ClassifierTokens
from bertgan.ports import Backend
from bertgan.progress import warn

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 256


class Labeller:
    """Gives the number of each text's likeliest label. It reads only the start of a long text."""

    def __init__(self, name: str, backend: Backend) -> None:
        checkpoint = checkpoints.fetch(name)
        kinds = " ".join(checkpoint.config.get("architectures") or ())
        if kinds and "ForSequenceClassification" not in kinds:
            raise BertganError(
                f"{name} is a {kinds}, which does not label whole texts. Use a classifier such as "
                "distilbert/distilbert-base-uncased-finetuned-sst-2-english."
            )
        self._tokenizer = ClassifierTokens(checkpoint.folder, checkpoint.positions)
        self._model = backend.classifier(checkpoint.folder)
        self._pad: int = checkpoint.config.get("pad_token_id") or 0
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = Halving(size, "Use a smaller classifier, or the device cpu.", warn)

    def __call__(self, texts: Sequence[str]) -> list[int]:
        return by_length(self._batches, self._labels, self._tokenizer.framed(texts), len)

    def _labels(self, rows: list[list[int]]) -> list[int]:
        logits = self._model.logits(pad(rows, self._pad))
        # A lone logit, such as a discriminator's, says yes above 0.
        labels = logits.argmax(1) if logits.shape[1] > 1 else logits[:, 0] > 0
        return list(map(int, labels))
