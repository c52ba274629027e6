"""Loading and saving a discriminator that reads text, and so can judge any generator."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.record import NoRecord
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.huggingface.writing import BertWriting
from bertgan.adapters.models.writings import as_trained, to_train
from bertgan.adapters.progress import warn
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.gan.discriminator import Recovery, TextDiscriminator
from bertgan.errors import BertganError
from bertgan.ports import Backend
from bertgan.ports.text import Floats

#: The weights of the model that recovers prompts lie beside the classifier's, in this file.
RECOVERY = "recovery.safetensors"
_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 512


@dataclass(frozen=True)
class LoadedDiscriminator:
    """A discriminator, with the files that are saved beside its weights."""

    model: TextDiscriminator
    tokenizer: MaskedLMTokenizer
    #: How it reads pairs. A discriminator of plain text is an ordinary classifier.
    writing: BertWriting | None = None

    def save(self, folder: Path) -> None:
        if recovery := self.model.recovery:
            recovery.generator.save(folder)
            (folder / "model.safetensors").rename(folder / RECOVERY)
        self.model.classifier.save(folder)
        if not (self.writing and recovery):
            NoRecord().save(folder)
            self.tokenizer.save(folder)
            return
        record = replace(self.writing.record, recovery_weight=recovery.weight)
        replace(self.writing, record=record).save(folder)


def of_texts(model: Checkpoint, backend: Backend, head: Floats | None) -> LoadedDiscriminator:
    """Load a discriminator of plain text, with a new ``head`` or else with its own."""
    tokenizer = MaskedLMTokenizer(model.folder, model.config["vocab_size"])
    parts = backend.discriminator(model.folder, head), tokenizer.encode, tokenizer.vocabulary
    return LoadedDiscriminator(
        TextDiscriminator(*parts, model.positions, _batch_size(backend)), tokenizer
    )


def to_learn_pairs(
    model: Checkpoint, backend: Backend, head: Floats | None, column: str, prompts: Sequence[str]
) -> LoadedDiscriminator:
    """Load a model that is to judge pairs, and to recover these prompts."""
    writing = to_train(model, column)
    assert isinstance(writing, BertWriting)
    if not (model.folder / RECOVERY).is_file():  # any words that it has are those of answers
        writing = replace(writing, record=replace(writing.record, words=[]))
    return _of_pairs(writing.trained_on(writing.tokenizer.encode(prompts)), backend, head, True)


def of_pairs(model: Checkpoint, backend: Backend) -> LoadedDiscriminator:
    """Load a trained discriminator of answers."""
    writing = as_trained(model)
    if not (isinstance(writing, BertWriting) and weights.DISCRIMINATOR in model.architectures):
        raise BertganError(
            f"{model.name} is not a discriminator of answers. Give a run that was trained on "
            "prompts and answers, with the preset gan or the setting critic.samples."
        )
    return _of_pairs(writing, backend, None, (model.folder / RECOVERY).is_file())


def _of_pairs(
    writing: BertWriting, backend: Backend, head: Floats | None, recovers: bool
) -> LoadedDiscriminator:
    with writing.weights() as folder:
        classifier, recovery = backend.discriminator(folder, head), None
        if recovers:
            with _recovery_model(folder) as inner:
                generator = backend.generator(inner)
            recovery = Recovery(generator, writing.template, writing.record.recovery_weight)
    reading = writing.tokenizer.encode, writing.pretrained.vocabulary, writing.checkpoint.positions
    model = TextDiscriminator(classifier, *reading, _batch_size(backend), recovery)
    return LoadedDiscriminator(model, writing.pretrained, writing)


@contextmanager
def _recovery_model(folder: Path) -> Iterator[Path]:
    """Yield the folder of a discriminator's recovery model, or of a language model to begin as."""
    if not (file := folder / RECOVERY).is_file():
        yield folder
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as inner:
        config = weights.read_config(folder) | {"transformers_weights": str(file.absolute())}
        Path(inner, "config.json").write_text(json.dumps(config), "utf-8")
        yield Path(inner)


def _batch_size(backend: Backend) -> AdaptiveBatchSize:
    size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
    return AdaptiveBatchSize(size, "Use the device cpu.", warn)
