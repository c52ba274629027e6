"""A trial's plain texts as ids: the training batches, the references and the samples' lengths."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.config import Config
from bertgan.domain.layout import FRAME, TEXT
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.domain.text import batching, splits
from bertgan.domain.text.batching import Selection
from bertgan.domain.text.holdout import HOLDOUT
from bertgan.domain.text.splits import Split
from bertgan.errors import BertganError
from bertgan.services.trial.data import TrialData
from bertgan.services.trial.earlier import Earlier
from bertgan.thesis import batching as thesis

_BATCHERS: dict[str, splits.Batcher] = {
    "mixed": splits.in_order,
    "bucketed": splits.bucketed,
    "by-length": thesis.same_length_batches,
}


@dataclass(frozen=True)
class TextRows:
    config: Config
    data: TrialData
    tokenizer: MaskedLMTokenizer
    earlier: Earlier

    @property
    def encode(self) -> Callable[[Sequence[str]], list[list[int]]]:
        """The function that encodes real sentences as ids."""
        whole_words = self.config.data.whole_words
        return self.tokenizer.encode_whole_words if whole_words else self.tokenizer.encode

    @cached_property
    def selection(self) -> Selection:
        """The sentences that are not held out, and are fit for training."""
        return self._select(self._training)

    @cached_property
    def split(self) -> Split:
        """The batches for training and validation."""
        config, held = self.config, self.config.validation.batches
        split = self._dealt(0 if held == "real" else held)
        if held != "real":
            return split
        real = splits.shortest_first(self._real_rows, config.training.batch_size)
        return replace(split, validation=real)

    def _dealt(self, held: int) -> Split:
        config, earlier, kind = self.config, self.earlier, self.config.data.batching
        size, batches = config.training.batch_size, config.training.batches
        stream = Stream(earlier.seed).split("batches")
        if batches == "all":
            shuffles = Stream(config.seed).split(f"shuffles/{earlier.steps}")
            return splits.split_whole(self.selection, stream, size, held, _BATCHERS[kind], shuffles)
        wanted = self.selection, stream, size, batches, held, earlier.sentences
        if kind == "by-length":
            return thesis.split_by_length(*wanted)
        return splits.split_fixed(*wanted, _BATCHERS[kind])

    @cached_property
    def real(self) -> list[list[int]]:
        """Up to as many held-out sentences as there are samples, prepared as for training."""
        rows, count = self._real_rows, self.config.sampling.count
        return [rows[index][TEXT] for index in HOLDOUT.permutation(len(rows))[:count]]

    @property
    def lengths(self) -> Lengths:
        """The samples' lengths."""
        length = self.config.sampling.length
        if length == "corpus":
            return Lengths([len(ids) - FRAME for ids in self.selection.kept])
        if length == "real":
            if len(self.real) < (count := self.config.sampling.count):
                raise BertganError(
                    f"sampling.length is 'real', so {count} real sentences are needed. Of those "
                    f"that data.real holds out, {len(self.real)} are fit for training. Raise it, "
                    "or lower sampling.count."
                )
            return Lengths([len(ids) for ids in self.real], in_order=True)
        return Lengths.between(length)

    def references(self) -> dict[str, list[str]]:
        """Return held-out sentences, spaced like samples, or the corpora if none are held out."""
        parts = {} if self.config.data.references else self.data.parts
        whole = {name: self._unlike_held_out(part.training) for name, part in parts.items()}
        held = {name: _texts(pairs) for name, pairs in self.data.references.items()}
        spaced = self.config.sampling.spaced
        return whole | {name: self.spaced(each) if spaced else each for name, each in held.items()}

    @cached_property
    def held_out_rows(self) -> dict[str, list[list[int]]]:
        """The references that are never trained on, cut and filtered as for training."""
        rows = {
            name: self._select(_texts(each)).kept for name, each in self.data.references.items()
        }
        return {name: kept for name, kept in rows.items() if kept}

    def training_text(self) -> list[str]:
        """Return every text that any seed may train on, decoded as samples are."""
        return [self.sample(ids[TEXT]) for ids in self.selection.kept]

    def sample(self, ids: Sequence[int]) -> str:
        return (self.tokenizer.decode if self.config.sampling.spaced else self.tokenizer.write)(ids)

    def spaced(self, texts: Sequence[str]) -> list[str]:
        return [self.tokenizer.decode(ids) for ids in self.tokenizer.encode(texts)]

    @cached_property
    def _real_rows(self) -> list[list[int]]:
        return self._select(_texts(self.data.real)).kept

    @cached_property
    def _training(self) -> list[str]:
        return self._unlike_held_out(self.data.training)

    def _unlike_held_out(self, pairs: Iterable[Pair]) -> list[str]:
        """Return the texts, without those that the model cannot tell from a held-out one."""

        def as_read(texts: Sequence[str]) -> list[tuple[int, ...]]:
            unknown = self.tokenizer.vocabulary.unknown
            return [tuple(n for n in ids if n != unknown) for ids in self.tokenizer.encode(texts)]

        texts, held = _texts(pairs), chain(self.data.real, *self.data.references.values())
        if not self.config.data.whole_texts:
            return texts
        taken = set(as_read(_texts(held))) - {()}
        return [text for text, ids in zip(texts, as_read(texts), strict=True) if ids not in taken]

    def _select(self, texts: Sequence[str]) -> Selection:
        data, ids = self.config.data, self.encode(texts)
        limits = self.tokenizer.vocabulary, data.min_ids, data.max_ids
        if not data.whole_texts:
            return thesis.select_truncated(ids, *limits)
        begins_word = self.tokenizer.spelling.after_space
        return batching.select_whole(ids, *limits, begins_word, lenient=not data.whole_words)


def _texts(pairs: Iterable[Pair]) -> list[str]:
    return [pair.answer for pair in pairs]
