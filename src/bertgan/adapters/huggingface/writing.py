"""What a model needs, besides its weights, to read prompts and write from left to right."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.record import KEY, BertRecord, Record, update_json
from bertgan.adapters.huggingface.resizing import with_new_tokens
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain.decoding.search import Search
from bertgan.domain.template import Ids, Template
from bertgan.domain.text.reversible import BYTES
from bertgan.ports import Sampler
from bertgan.ports.text import AnswerTokenizer


@dataclass(frozen=True)
class Writing(ABC):
    """A checkpoint, with the tokeniser and the template that it writes by."""

    checkpoint: Checkpoint
    record: Record

    @property
    @abstractmethod
    def tokenizer(self) -> AnswerTokenizer: ...

    @property
    @abstractmethod
    def template(self) -> Template: ...

    @property
    def limit(self) -> int:
        """The default limit on the number of tokens in a text."""
        return self.record.longest * 3 // 2 + 2

    def search(self, sampler: Sampler, longest: int | None = None, **options: Any) -> Search:
        search = Search(sampler, self.template, longest or self.limit, **options)
        return replace(search, as_transformers=self.record.as_transformers)

    def trained_on(self, texts: Sequence[Ids]) -> Self:
        """Return how the model writes once it has learnt these texts too."""
        longest = max([self.record.longest, *map(len, texts)])
        return replace(self, record=replace(self.record, longest=longest))

    @contextmanager
    def weights(self) -> Iterator[Path]:
        """Yield a folder with the checkpoint's weights, and a row for each added token."""
        if not len(biases := self._new_biases()):
            yield self.checkpoint.folder
            return
        with with_new_tokens(self.checkpoint.folder, biases) as resized:
            yield resized

    def save(self, folder: Path) -> None:
        """Add the tokeniser and the record to a saved model."""
        record = {
            key: value for key, value in asdict(self.record).items() if value or key == "column"
        }
        update_json(folder / "config.json", {KEY: record})

    @abstractmethod
    def _new_biases(self) -> Any:
        """Return the output bias of each token that the checkpoint still lacks."""


@dataclass(frozen=True)
class BertWriting(Writing):
    """A masked language model has a copy head for answers, and pseudo-masks for plain text."""

    record: BertRecord

    @cached_property
    def pretrained(self) -> MaskedLMTokenizer:
        return MaskedLMTokenizer(self.checkpoint.folder, self.record.pretrained_tokens)

    @cached_property
    def tokenizer(self) -> AnswerTokenizer:
        return self.record.tokenizer(self.pretrained)

    @cached_property
    def template(self) -> Template:
        vocabulary, positions = self.pretrained.vocabulary, self.checkpoint.positions
        if self.record.column:
            return Template.of_bert(vocabulary, positions, head=self.record.head)
        allowed = np.r_[vocabulary.ordinary, np.arange(len(self.record.biases)) < BYTES]
        allowed[vocabulary.end] = True
        return Template.of_bert(vocabulary, positions, allowed=allowed, pseudo_mask=vocabulary.mask)

    def trained_on(self, texts: Sequence[Ids]) -> Self:
        words = {self.pretrained.vocabulary.end, *self.record.words}.union(*texts)
        record = super().trained_on(texts).record
        return replace(self, record=replace(record, words=sorted(words) if record.column else []))

    def save(self, folder: Path) -> None:
        """A model that answers can no longer fill masks. Its tokeniser loses the name of its mask
        token, so that transformers' ``fill-mask`` refuses it."""
        super().save(folder)
        self.pretrained.save(folder)
        if self.record.column:
            update_json(folder / "tokenizer_config.json", {"mask_token": None})

    def _new_biases(self) -> Any:
        missing = self.checkpoint.config["vocab_size"] == self.record.pretrained_tokens
        return self.record.biases if missing else ()
