"""From the corpora to what is trained on, what samples are scored against, and their lengths."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bertgan.config import Config
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.domain.text import batching, splits
from bertgan.domain.text.batching import Selection
from bertgan.domain.text.holdout import HOLDOUT, Parts, hold_out, without
from bertgan.domain.text.splits import Split
from bertgan.errors import BertganError
from bertgan.huggingface.tokenizers import MaskedTokens
from bertgan.storage.corpora import Corpus
from bertgan.wiring.earlier import Earlier

#: The name of the references in ``data.test``.
TEST = "test"
_BATCHING = {
    "by-length": splits.split_by_length,
    "mixed": splits.split_mixed,
    "bucketed": splits.split_bucketed,
}


@dataclass(frozen=True)
class TrialText:
    """A trial's corpora, split and encoded."""

    config: Config
    corpora: Mapping[str, Corpus]
    tokenizer: MaskedTokens
    earlier: Earlier
    #: The sentences of ``data.test``.
    test: Sequence[str] = ()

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
        config, earlier, kind = self.config, self.earlier, self.config.data.batching
        size, batches = config.training.batch_size, config.training.batches
        stream, held = Stream(earlier.seed).split("batches"), config.validation.batches
        if batches == "all":
            shuffles = Stream(config.seed).split(f"shuffles/{earlier.steps}")
            return splits.split_whole(self.selection, stream, size, held, kind, shuffles)
        return _BATCHING[kind](self.selection, stream, size, batches, held, earlier.sentences)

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
        """Held-out sentences in the samples' form. A corpus that has none stands for itself."""
        whole = {name: part.training for name, part in self._parts.items()}
        return whole | {name: self._like_samples(texts) for name, texts in self._held_out.items()}

    def held_out_rows(self) -> dict[str, list[list[int]]]:
        """The references that are never trained on, cut and filtered as for training."""
        rows = {name: self._select([texts]).kept for name, texts in self._held_out.items()}
        return {name: kept for name, kept in rows.items() if kept}

    def warnings(self) -> Iterator[str]:
        """What the user should know of the text before training begins."""
        sentences = [each for corpus in self.corpora.values() for each in corpus.sentences]
        if self.test and (shared := len(sentences) - len(without(sentences, self.test))):
            yield (
                f"The test set overlaps the corpus: {shared:,} of the corpus's {len(sentences):,} "
                "sentences are in it. They will not be trained on."
            )
        counts = self.split.counts()
        seen, fit = counts["trained_on"], len(set(map(tuple, self.selection.kept)))
        if seen < (free := fit - counts["held_out"]):
            yield (
                f"Training will see only {seen:,} of the corpus's {free:,} sentences "
                f"({100 * seen // free}%). To train on all of them, set training.batches to all."
            )

    def training_text(self) -> list[str]:
        """All that any seed may train on, in the samples' form."""
        return [self.sample(ids[1:-1]) for ids in self.selection.kept]

    @property
    def samples_spaced(self) -> bool:
        """Treebank's tokens are made from text as people write it, with "don't" in one piece."""
        return self.config.scoring.tokens != "treebank"

    def sample(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids) if self.samples_spaced else self.tokenizer.write(ids)

    def spaced(self, texts: Sequence[str]) -> list[str]:
        return [self.tokenizer.decode(ids) for ids in self.tokenizer.encode(texts)]

    def _like_samples(self, texts: Sequence[str]) -> list[str]:
        return self.spaced(texts) if self.samples_spaced else list(texts)

    @property
    def _held_out(self) -> dict[str, Sequence[str]]:
        parts = {name: part.references for name, part in self._parts.items()}
        return {name: texts for name, texts in {**parts, **self._test}.items() if texts}

    @property
    def _test(self) -> dict[str, Sequence[str]]:
        return {TEST: self.test} if self.test else {}

    @cached_property
    def _parts(self) -> dict[str, Parts]:
        data, parts = self.config.data, {}
        for name, corpus in self.corpora.items():
            if not (sentences := without(corpus.sentences, self.test)):
                raise BertganError(
                    f"Every sentence of the corpus {name} is in the test set, so none can be "
                    "trained on. Give another file as --test (data.test)."
                )
            parts[name] = hold_out(name, sentences, data.references, data.real)
        return parts

    def _select(self, parts: Iterable[Sequence[str]]) -> Selection:
        data, ids = self.config.data, self.encode([text for part in parts for text in part])
        return batching.select(ids, self.tokenizer.vocabulary, data.min_ids, data.max_ids)
