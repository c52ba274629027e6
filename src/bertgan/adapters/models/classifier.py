"""A Hugging Face sequence classifier, as a function from texts to their labels' logits."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.models.framed import WindowedTexts
from bertgan.adapters.models.writings import as_trained
from bertgan.domain.augmenting.checking import Check, keeps_label
from bertgan.domain.labels import Head, label_scores
from bertgan.domain.text.batching import pad
from bertgan.domain.text.matching import folded
from bertgan.errors import BertganError, python_or_cli
from bertgan.paths import expand_user
from bertgan.ports import Backend
from bertgan.ports.text import Floats


class TextClassifier:
    """A classifier that returns each text's logits, averaged over windows if the text is long."""

    def __init__(self, name: str, backend: Backend) -> None:
        self._name = name
        checkpoint = checkpoints.fetch(name, checkpoints.CACHED)
        kinds = checkpoint.architectures
        if kinds and "ForSequenceClassification" not in kinds:
            raise BertganError(
                f"{name} is a {kinds}, which does not label whole texts. Use a classifier such as "
                "distilbert/distilbert-base-uncased-finetuned-sst-2-english."
            )
        self.texts = WindowedTexts(checkpoint, backend, "classifier")
        self._model = backend.classifier(checkpoint.folder)
        named = checkpoint.config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        #: The labels' names, in order.
        self.labels: list[str] = [str(named[key]) for key in sorted(named, key=int)]
        self._pad: int = checkpoint.config.get("pad_token_id") or 0
        self._head = Head.of(checkpoint.config.get("problem_type"), len(self.labels))

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        return self.texts.means(lambda rows: list(self._model.logits(pad(rows, self._pad))), texts)

    @property
    def check(self) -> Check:
        """The check that accepts an augmented text only if it keeps its source's label."""
        return Check(self, partial(keeps_label, self._head))

    def scorer(self, label: str = "") -> Callable[[Sequence[str]], Floats]:
        """Return a function that gives each text's score for this label.

        The label's case is ignored. A classifier with only one output needs no label.
        """
        label = label or (self.labels[0] if len(self.labels) == 1 else "")
        matches = [each for each in self.labels if folded(each.strip()) == folded(label.strip())]
        if not matches:
            problem = f"has no label {label!r}" if label else "needs a label after a colon"
            raise BertganError(f"{self._name} {problem}. Its labels are {', '.join(self.labels)}.")
        index = self.labels.index(label if label in matches else matches[0])
        return lambda texts: label_scores(self._head, np.array(self(texts), float))[:, index]


def discriminator_folder(folder: str | Path) -> Path:
    """Return a discriminator's folder, given either that folder or its run's folder."""
    if not ((path := expand_user(folder)) / "manifest.json").is_file():
        return path
    if not (path / "discriminator").is_dir():
        raise BertganError(
            f"The run in {path} has no discriminator. Use a run that trained one, as the preset "
            "gan and the setting critic.samples do."
        )
    return path / "discriminator"


def load_discriminator(
    folder: str | Path, labeller: Callable[[str], TextClassifier]
) -> TextClassifier:
    path = discriminator_folder(folder)
    if (writing := as_trained(checkpoints.fetch(str(path)))) and writing.record.column:
        raise BertganError(
            f"The discriminator in {path} judges an answer beside its prompt, so only answer can "
            "use it. Give one that was trained on plain texts."
        )
    model = labeller(str(path))
    if len(model.labels) > 1:
        raise BertganError(
            f"{folder} has the labels {', '.join(model.labels)}, and a discriminator has only one. "
            "To steer towards a label, use "
            + python_or_cli('guide="CLASSIFIER:LABEL".', "--guide CLASSIFIER:LABEL.")
        )
    return model
