"""A masked language model on a backend."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock

from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import family_of
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.models.answer_judge import AnswerJudge
from bertgan.adapters.models.classifier import TextClassifier, discriminator_folder
from bertgan.adapters.runs.answering import Answering
from bertgan.adapters.runs.migrate_answering import read_answering
from bertgan.bootstrap import find_backend, load_backend
from bertgan.config import Config
from bertgan.domain.layout import FRAME
from bertgan.errors import BertganError, python_or_cli
from bertgan.ports import Backend, Sampler
from bertgan.ports.decoder import Decoder, Prompts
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
        self._judge: dict[Path, AnswerJudge] = {}

    @cached_property
    def backend(self) -> Backend:
        return load_backend(self.config)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        model = checkpoints.fetch(self.config.model, self._revision)
        if not model.masked:
            raise BertganError(
                f"{model.name} is not a masked language model (its type is "
                f"{model.config.get('model_type')}). Use one such as google-bert/bert-base-uncased."
            )
        return model

    @cached_property
    def tokenizer(self) -> MaskedLMTokenizer:
        return MaskedLMTokenizer(self.checkpoint.folder, self.checkpoint.config["vocab_size"])

    @cached_property
    def weights(self) -> Sampler:
        """For any number of threads to sample from."""
        folder = self.checkpoint.folder
        with self.answering.weights(folder) if self.answering else nullcontext(folder) as whole:
            return _InTurn(self.backend.sampler(whole))

    @property
    def sampler(self) -> Sampler:
        """The weights, to fill masks with."""
        self.require_masks()
        return self.weights

    @cached_property
    def answering(self) -> Answering | None:
        """``None`` unless it was trained to answer prompts."""
        return read_answering(self.checkpoint.folder, self.checkpoint.config)

    def require_masks(self) -> None:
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
        """A classifier on the same backend. The last one that was asked for stays loaded."""
        labeller = self._labeller.get(name) or TextClassifier(name, self.backend)
        self._labeller = {name: labeller}
        return labeller

    def answer_judge(self, folder: str | Path) -> AnswerJudge:
        """Likewise, a discriminator of answers."""
        path = discriminator_folder(folder).resolve()
        self._judge = {path: (judge := self._judge.get(path) or AnswerJudge(path, self.backend))}
        return judge

    @property
    def room(self) -> int:
        """The most tokens that a text can have."""
        return self.checkpoint.positions - FRAME

    def shape(self, key: str) -> int:
        """One of BERT's settings. A model that has it under an unknown name counts as bert-base."""
        config = self.checkpoint.config
        settings = family.settings(config) if (family := family_of(config)) else config
        return int(settings.get(key) or {"hidden_size": 768, "num_hidden_layers": 12}[key])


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
        if quick and self.shape("hidden_size") >= _WIDE:
            return load_backend(config.model_copy(update={"precision": "bfloat16"}))
        return plain


@dataclass(frozen=True)
class _InTurn:
    """One call at a time, since each uses the whole device."""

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
            return self.sampler.begin(prompts)
