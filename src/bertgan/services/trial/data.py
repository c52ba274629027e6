"""From the corpora to what is trained on, what samples are scored against, and their lengths."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bertgan.adapters.files.corpora import Corpus
from bertgan.adapters.huggingface.tokenizers import MaskedTokens
from bertgan.config import Config
from bertgan.config.automatic import held_out
from bertgan.config.settings import MOST_IN_TRAINING
from bertgan.domain.layout import FRAME, TEXT
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.domain.text import batching, splits
from bertgan.domain.text.batching import Selection
from bertgan.domain.text.holdout import HOLDOUT, Parts, distinct, fingerprint, hold_out, without
from bertgan.domain.text.splits import Split
from bertgan.errors import BertganError, worded
from bertgan.services.trial.earlier import Earlier
from bertgan.thesis import batching as thesis

#: The name of the references in ``data.test``.
TEST = "test"
_BATCHERS: dict[str, splits.Batcher] = {
    "mixed": splits.in_order,
    "bucketed": splits.bucketed,
    "by-length": thesis.one_length_each,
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
    #: The fingerprints of the sentences that earlier runs trained on.
    seen: Collection[str] = ()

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
        config, held = self.config, self.config.validation.batches
        split = self._dealt(0 if held == "real" else held)
        epochs = config.training.epochs + config.critic.token_epochs * bool(config.critic.samples)
        if epochs * len(split.training) > MOST_IN_TRAINING:
            raise BertganError(
                f"The steps of training must not be above {MOST_IN_TRAINING:,}, and these are "
                f"{epochs:,} epochs of {len(split.training):,} batches. Lower training.epochs."
            )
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
        """Those of the samples."""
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
        """Held-out sentences in the samples' form or, if none are asked for, the corpora."""
        parts = {} if self.config.data.references else self._parts
        whole = {name: part.training for name, part in parts.items()}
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
        held = [text for part in self._parts.values() for text in (*part.references, *part.real)]
        if leaked := sum(fingerprint(text) in self.seen for text in held):
            yield (
                f"The run that this one starts from may have trained on {leaked:,} of the "
                f"{len(held):,} held-out sentences, which flatters the scores."
            )

    def counts(self) -> dict[str, int]:
        return self.selection.counts() | self.split.counts()

    def fingerprints(self) -> set[str]:
        """Of all that this run, or an earlier one, may train on."""
        own = (text for part in self._parts.values() for text in part.training)
        return {*self.seen, *map(fingerprint, own)}

    def training_text(self) -> list[str]:
        """All that any seed may train on, in the samples' form."""
        return [self.sample(ids[TEXT]) for ids in self.selection.kept]

    def sample(self, ids: Sequence[int]) -> str:
        return (self.tokenizer.decode if self.config.sampling.spaced else self.tokenizer.write)(ids)

    def spaced(self, texts: Sequence[str]) -> list[str]:
        return [self.tokenizer.decode(ids) for ids in self.tokenizer.encode(texts)]

    def _like_samples(self, texts: Sequence[str]) -> list[str]:
        return self.spaced(texts) if self.config.sampling.spaced else list(texts)

    @cached_property
    def _real_rows(self) -> list[list[int]]:
        return self._select(part.real for part in self._parts.values()).kept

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
                    f"trained on. Give another file as {worded('data.test', '--test')}."
                )
            counts = data.references, data.real
            if any(counts) and counts == held_out(self.config.found.texts):  # the largest corpus's
                counts = held_out(len(distinct(sentences)))
            parts[name] = hold_out(
                name, sentences, *counts, self.seen, self.config.found.by_position
            )
        return self._apart(parts) if data.whole_texts else parts

    def _apart(self, parts: Mapping[str, Parts]) -> dict[str, Parts]:
        """Without the training texts that the model cannot tell from a held-out one."""

        def as_read(texts: Sequence[str]) -> list[tuple[int, ...]]:
            unknown = self.tokenizer.vocabulary.unknown
            return [tuple(n for n in ids if n != unknown) for ids in self.tokenizer.encode(texts)]

        held = [text for part in parts.values() for text in (*part.references, *part.real)]
        taken = set(as_read([*held, *self.test])) - {()}

        def rest(texts: list[str]) -> list[str]:
            return [
                text for text, ids in zip(texts, as_read(texts), strict=True) if ids not in taken
            ]

        return {name: replace(part, training=rest(part.training)) for name, part in parts.items()}

    def _select(self, parts: Iterable[Sequence[str]]) -> Selection:
        data, ids = self.config.data, self.encode([text for part in parts for text in part])
        limits = self.tokenizer.vocabulary, data.min_ids, data.max_ids
        if not data.whole_texts:
            return thesis.select_cut(ids, *limits)
        begins_word = self.tokenizer.spelling.after_space
        return batching.select_whole(ids, *limits, begins_word, lenient=not data.whole_words)
