"""A Hugging Face sequence classifier, as a function from texts to their labels' logits."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.models.framed import FramedTexts
from bertgan.domain.steering.scorer import log_odds
from bertgan.domain.text.batching import pad
from bertgan.errors import BertganError
from bertgan.paths import expanded
from bertgan.ports import Backend, Floats


class Labeller:
    """Gives each text's logit for every label. It reads only the start of a long text."""

    def __init__(self, name: str, backend: Backend) -> None:
        self._name, checkpoint = name, checkpoints.fetch(name, checkpoints.CACHED)
        kinds = " ".join(checkpoint.config.get("architectures") or ())
        if kinds and "ForSequenceClassification" not in kinds:
            raise BertganError(
                f"{name} is a {kinds}, which does not label whole texts. Use a classifier such as "
                "distilbert/distilbert-base-uncased-finetuned-sst-2-english."
            )
        self._texts = FramedTexts(checkpoint, backend, "classifier")
        self._model = backend.classifier(checkpoint.folder)
        named = checkpoint.config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        #: The labels' names, in order. A lone one comes second among the logits.
        self.labels: list[str] = [str(named[key]) for key in sorted(named, key=int)]
        self._pad: int = checkpoint.config.get("pad_token_id") or 0

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        return self._texts.map(self._logits, texts)

    def _logits(self, rows: list[list[int]]) -> list[Floats]:
        logits = self._model.logits(pad(rows, self._pad))
        # A lone logit, such as a discriminator's, is that of yes against 0 for no.
        return list(logits if logits.shape[1] > 1 else np.pad(logits, ((0, 0), (1, 0))))

    def odds(self, label: str) -> Callable[[Sequence[str]], Floats]:
        """Gives each text's log-odds of having this label, which may be in any letter case."""
        known = self.labels if label in self.labels else [each.lower() for each in self.labels]
        if (label := label if label in self.labels else label.strip().lower()) not in known:
            problem = f"has no label {label!r}" if label else "needs a label after a colon"
            raise BertganError(f"{self._name} {problem}. Its labels are {', '.join(self.labels)}.")
        index = known.index(label) if len(known) > 1 else 1
        return lambda texts: log_odds(np.array(self(texts), float), index)


def discriminator_odds(
    folder: str | Path, labeller: Callable[[str], Labeller]
) -> Callable[[Sequence[str]], Floats]:
    """Gives a discriminator's logit for each text. ``folder`` is its own, or its run's."""
    path = expanded(folder)
    if (path / "manifest.json").is_file() and not (folder := path / "discriminator").is_dir():
        raise BertganError(f"The run in {path} has no discriminator. Use a run that trained one.")
    model = labeller(str(folder))
    if len(model.labels) > 1:
        raise BertganError(
            f"{folder} has the labels {', '.join(model.labels)}, and a discriminator has only one. "
            "To steer towards a label, use --guide CLASSIFIER:LABEL."
        )
    return model.odds(*model.labels)
