"""From the corpora to what is trained on, what samples are scored against, and their lengths."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bertgan.config import Config
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.domain.text import batching
from bertgan.domain.text.batching import Selection, Split
from bertgan.domain.text.holdout import HOLDOUT, Parts, hold_out
from bertgan.errors import BertganError
from bertgan.huggingface.tokenizers import MaskedTokens
from bertgan.storage.corpora import Corpus

_BATCHING = {
    "by-length": batching.split_by_length,
    "mixed": batching.split_mixed,
    "bucketed": batching.split_bucketed,
}


@dataclass(frozen=True)
class TrialText:
    """A trial's corpora, split and encoded."""

    config: Config
    corpora: Mapping[str, Corpus]
    tokenizer: MaskedTokens

    @property
    def encode(self) -> Callable[[Sequence[str]], list[list[int]]]:
        """How real sentences become ids."""
        whole_words = self.config.data.whole_words
        return self.tokenizer.encode_whole_words if whole_words else self.tokenizer.encode

    @cached_property
    def selection(self) -> Selection:
        """The sentences that are not held out, and are fit for training."""
        return self._select(part.training for part in self._parts.values())

    @cached_property
    def split(self) -> Split:
        """The batches for training and validation."""
        config = self.config
        sizes = config.training.batch_size, config.training.batches, config.validation.batches
        stream = Stream(config.seed).split("batches")
        return _BATCHING[config.data.batching](self.selection, stream, *sizes)

    @cached_property
    def real(self) -> list[list[int]]:
        """As many held-out sentences as there are samples, cut and filtered as for training."""
        if not self.config.data.real:
            return []
        kept = self._select(part.real for part in self._parts.values()).kept
        if len(kept) < (count := self.config.sampling.count):
            raise BertganError(
                f"Of the sentences that data.real holds out, {len(kept)} are fit for training, and "
                f"{count} are needed to match the samples. Raise it, or lower sampling.count."
            )
        return [kept[index][1:-1] for index in HOLDOUT.permutation(len(kept))[:count]]

    @property
    def lengths(self) -> Lengths:
        """Those of the samples."""
        length = self.config.sampling.length
        if length == "corpus":
            return Lengths([len(ids) - 2 for ids in self.selection.kept])
        if length == "real":
            if not self.real:
                raise BertganError("sampling.length is 'real', so data.real must be above 0.")
            return Lengths([len(ids) for ids in self.real], in_order=True)
        return Lengths.between(length)

    def references(self) -> dict[str, list[str]]:
        """Held-out sentences in the samples' spaced form, or else all that is not real text."""
        if not self.config.data.references:
            return {name: part.training for name, part in self._parts.items()}
        return {name: self.spaced(part.references) for name, part in self._parts.items()}

    def training_text(self) -> list[str]:
        """All that any seed may train on, in the samples' spaced form."""
        return [self.tokenizer.decode(ids[1:-1]) for ids in self.selection.kept]

    def spaced(self, texts: Sequence[str]) -> list[str]:
        return [self.tokenizer.decode(ids) for ids in self.tokenizer.encode(texts)]

    @cached_property
    def _parts(self) -> dict[str, Parts]:
        data = self.config.data
        return {
            name: hold_out(name, corpus.sentences, data.references, data.real)
            for name, corpus in self.corpora.items()
        }

    def _select(self, parts: Iterable[Sequence[str]]) -> Selection:
        data, ids = self.config.data, self.encode([text for part in parts for text in part])
        return batching.select(ids, self.tokenizer.vocabulary, data.min_ids, data.max_ids)
