"""A language model on a backend."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock

from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import family_of
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.huggingface.writing import Writing
from bertgan.adapters.models.classifier import TextClassifier, discriminator_folder
from bertgan.adapters.models.discriminators import of_pairs
from bertgan.adapters.models.writings import as_pretrained, as_trained
from bertgan.bootstrap import find_backend, load_backend
from bertgan.config import Config
from bertgan.domain.gan.discriminator import TextDiscriminator
from bertgan.domain.layout import FRAME
from bertgan.errors import BertganError, python_or_cli
from bertgan.ports import Backend, Sampler
from bertgan.ports.decoder import Beams, Decoder, DecodingStep, Extension, Prompts, StepInputs
from bertgan.ports.sampler import Chains, Plan, Proposal
from bertgan.ports.text import Batch, Ints
from bertgan.services.drawing.prose import ProseRules

# A narrower model spends too little of its time on matrix products to gain much from bfloat16.
_WIDE = 768


class LoadedModel:
    """The model that some settings name. Each part is loaded once, when it is first needed.

    A mistake in a request is therefore refused before any download, or before the weights.
    """

    def __init__(self, config: Config, revision: str | None = checkpoints.CACHED) -> None:
        find_backend(config.backend)
        self.config, self._revision = config, revision
        self._labeller: dict[str, TextClassifier] = {}
        self._judge: dict[str, TextDiscriminator] = {}

    @cached_property
    def backend(self) -> Backend:
        return load_backend(self.config)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return checkpoints.fetch(self.config.model, self._revision)

    @cached_property
    def tokenizer(self) -> MaskedLMTokenizer:
        """The tokeniser for filling masks. A model that has no masks is refused."""
        if not (model := self.checkpoint).masked or "vocab_size" not in model.config:
            raise BertganError(
                f"{model.name} is not a masked language model (its type is "
                f"{model.config.get('model_type')}). Use one such as google-bert/bert-base-uncased."
            )
        return MaskedLMTokenizer(model.folder, model.config["vocab_size"])

    @cached_property
    def weights(self) -> Sampler:
        """The weights, for any number of threads to sample from."""
        writing = self.writing
        with writing.weights() if writing else nullcontext(self.checkpoint.folder) as folder:
            return _InTurn(self.backend.sampler(folder))

    @property
    def sampler(self) -> Sampler:
        """The weights, to fill masks with."""
        self.require_masks()
        return self.weights

    @cached_property
    def writing(self) -> Writing | None:
        """How the model writes from left to right, if a run trained it to."""
        return as_trained(self.checkpoint)

    @cached_property
    def answering(self) -> Writing | None:
        """How the model answers prompts, if it can. A pretrained one may follow instructions."""
        if self.writing or self.checkpoint.masked:
            return self.writing if self.writing and self.writing.record.column else None
        pretrained = as_pretrained(self.checkpoint, "prompt")
        has_encoder = self.checkpoint.config.get("is_encoder_decoder")
        return pretrained if has_encoder or pretrained.tokenizer.chat_template else None

    @cached_property
    def plain_writing(self) -> Writing | None:
        """How the model writes plain text from left to right, if it can."""
        if (
            self.writing
            or self.checkpoint.masked
            or self.checkpoint.config.get("is_encoder_decoder")
        ):
            return self.writing if self.writing and not self.writing.record.column else None
        return as_pretrained(self.checkpoint, "")

    def require_masks(self) -> None:
        _ = self.tokenizer
        if self.answering:
            raise BertganError(
                f"{self.checkpoint.name} was trained to answer prompts, and can no longer fill "
                f"masks. Use {python_or_cli('its method answer', 'bertgan answer')}, or "
                "another model."
            )

    @cached_property
    def prose(self) -> ProseRules | None:
        return ProseRules.of(self.tokenizer)

    def labeller(self, name: str) -> TextClassifier:
        """Return a classifier on this backend. The last one that was asked for stays loaded."""
        labeller = self._labeller.get(name) or TextClassifier(name, self.backend)
        self._labeller = {name: labeller}
        return labeller

    def answer_judge(self, folder: str | Path) -> TextDiscriminator:
        """Return a discriminator of answers. The last one that was asked for stays loaded."""
        name = checkpoints.anchored(str(discriminator_folder(folder)))
        if not (judge := self._judge.get(name)):
            judge = of_pairs(checkpoints.fetch(name, checkpoints.CACHED), self.backend).model
        self._judge = {name: judge}
        return judge

    @property
    def room(self) -> int:
        """The most tokens that a text can have."""
        return self.checkpoint.positions - FRAME


class FastestPrecision(LoadedModel):
    """Outside a run, the precision ``auto`` is bfloat16 on a CPU too, where that is much faster.

    A run's samples are measurements, and should not depend on the make of its processor.
    """

    @cached_property
    def backend(self) -> Backend:
        plain, config = load_backend(self.config), self.config
        quick = config.precision == "auto" and getattr(plain, "quick_bfloat16", False)
        # Answering spends much of its time on attention, which bfloat16 makes no faster.
        quick = quick and family_of(self.checkpoint.config) and not self.answering
        if quick and self.checkpoint.width >= _WIDE:
            return load_backend(config.model_copy(update={"precision": "bfloat16"}))
        return plain


@dataclass(frozen=True)
class _InTurn:
    """A sampler that takes one call at a time, since each uses the whole device."""

    sampler: Sampler
    lock: Lock = field(default_factory=Lock)

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        with self.lock:
            return self.sampler.run(plan, chains, first, stop)

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        with self.lock:
            return self.sampler.propose(batch, sites, top_k, include=include)

    def begin(self, prompts: Prompts) -> Decoder:
        with self.lock:
            return _DecoderInTurn(self.sampler.begin(prompts), self.lock)


class _DecoderInTurn:
    def __init__(self, decoder: Decoder, lock: Lock) -> None:
        self._decoder, self._lock, self.steps_at_once = decoder, lock, decoder.steps_at_once

    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        with self._lock:
            return self._decoder.extend(step, beams, inputs)
