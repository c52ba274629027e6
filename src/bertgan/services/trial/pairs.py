"""From corpora of prompts and answers to what is trained on, and what is asked afterwards."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bertgan.adapters.files.corpora import Corpus
from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.runs.answering import Answering
from bertgan.config import Config, Found
from bertgan.config.automatic import held_out
from bertgan.domain.answering.holdout import are_labels, unit
from bertgan.domain.answering.pairs import Example, Ids, positions_needed
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.text.holdout import fingerprint, hold_out
from bertgan.errors import BertganError, worded
from bertgan.ports import AnswerTokenizer
from bertgan.services.loaded import LoadedModel
from bertgan.services.trial.data import TEST


class _Parts(NamedTuple):
    training: list[Pair]
    validation: list[Pair]
    references: dict[str, list[Pair]]


@dataclass(frozen=True)
class TrialPairs:
    """A trial's pairs, split and encoded."""

    config: Config
    corpora: Mapping[str, Corpus]
    model: LoadedModel
    test: Sequence[Pair] = ()
    #: The fingerprints of what earlier runs trained on.
    seen: Collection[str] = ()
    #: Whether the model is this run's own generator, and needs no more training.
    trained: bool = False

    def found(self) -> Found:
        usable = self._usable.values()
        return Found(
            texts=max(len(set(map(self._mark, pairs))) for pairs in usable),
            pairs=sum(map(len, usable)),
            width=self.model.shape("hidden_size"),
        )

    @cached_property
    def training(self) -> dict[str, Example]:
        """By the text of their prompt."""
        return self._examples(self._parts.training)

    @cached_property
    def validation(self) -> list[Example]:
        return list(self._examples(self._parts.validation).values())

    @property
    def references(self) -> dict[str, list[Pair]]:
        """By name, the held-out pairs that answers are scored against."""
        return self._parts.references

    @cached_property
    def asked(self) -> dict[str, list[Pair]]:
        """The same pairs, by their prompts."""
        grouped: dict[str, list[Pair]] = {}
        for pair in (pair for pairs in self.references.values() for pair in pairs):
            grouped.setdefault(pair.prompt, []).append(pair)
        return grouped

    @cached_property
    def swapper(self) -> Swapper:
        model = self.model
        return Swapper.of(
            list(self.training.values()),
            model.tokenizer,
            self.tokenizer,
            model.checkpoint.positions,
        )

    @cached_property
    def answering(self) -> Answering:
        """The answers' vocabulary and length, merged with the starting model's."""
        answers = [answer for example in self.training.values() for answer in example.answers]
        words = {self.model.tokenizer.vocabulary.end, *self._start.words}.union(*answers)
        longest = max(self._start.longest, *map(len, answers))
        return (
            self._start
            if self.trained
            else replace(self._start, words=sorted(words), longest=longest)
        )

    @cached_property
    def tokenizer(self) -> AnswerTokenizer:
        return self._start.tokenizer(self.model.tokenizer)

    @cached_property
    def _start(self) -> Answering:
        """How the model answers when the trial begins."""
        model, column = self.model, self.config.data.prompt_column
        if not (was := model.answering):
            return Answering([], 0, column, model.checkpoint.config["vocab_size"])
        return (
            was
            if self.trained
            else Answering(was.words, was.longest, column, was.pretrained_tokens)
        )

    def counts(self) -> dict[str, int]:
        """Of pairs."""
        read, trained_on = len(self._pairs), len(self._parts.training)
        kept = sum(map(len, self._usable.values()))
        return {"read": read, "kept": kept, "trained_on": trained_on, "held_out": kept - trained_on}

    def fingerprints(self) -> set[str]:
        """Of all that this run, or an earlier one, may train on."""
        return {*self.seen, *map(self._mark, self._parts.training)}

    def warnings(self) -> Iterator[str]:
        counts, what = self.counts(), "pairs" if self._labels else "prompts"
        if shared := counts["read"] - counts["kept"]:
            yield (
                f"The test set has the {what} of {shared:,} of the corpus's {counts['read']:,} "
                "rows. They will not be trained on."
            )
        parts = self._parts.validation, *self.references.values()
        held = {self._mark(pair) for pairs in parts for pair in pairs}
        if leaked := len({self._mark(p) for pairs in parts for p in pairs if self._was_seen(p)}):
            yield (
                f"The run that this one starts from may have trained on {leaked:,} of the "
                f"{len(held):,} held-out {what}, which flatters the scores."
            )

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [pair for corpus in self.corpora.values() for pair in corpus.pairs]

    @cached_property
    def _labels(self) -> bool:
        return are_labels(*([pair.prompt for pair in pairs] for pairs in (self._pairs, self.test)))

    def _mark(self, pair: Pair) -> str:
        return fingerprint(unit(pair.prompt, pair.answer, self._labels))

    def _was_seen(self, pair: Pair) -> bool:
        units = (unit(pair.prompt, pair.answer, labels) for labels in (False, True))
        return bool(self.seen) and any(fingerprint(each) in self.seen for each in units)

    def _apart(self, pairs: Iterable[Pair], others: Iterable[Pair]) -> list[Pair]:
        taken = set(map(self._mark, others))
        return [pair for pair in pairs if self._mark(pair) not in taken]

    @cached_property
    def _usable(self) -> dict[str, list[Pair]]:
        usable = {name: self._apart(each.pairs, self.test) for name, each in self.corpora.items()}
        if empty := [name for name, pairs in usable.items() if not pairs]:
            raise BertganError(
                f"Every prompt of the corpus {empty[0]} is in the test set, so none can be "
                f"trained on. Give another file as {worded('data.test', '--test')}."
            )
        return usable

    @cached_property
    def _parts(self) -> _Parts:
        data, validation, references = self.config.data, list[Pair](), dict[str, list[Pair]]()
        for name, pairs in self._usable.items():
            units = [unit(pair.prompt, pair.answer, self._labels) for pair in pairs]
            marks = list(map(fingerprint, units))
            # What follows from the largest corpus's size follows from each one's own.
            sizes = held_out(self.config.found.texts), held_out(len(set(marks)))
            wanted = zip((data.references, data.real), *sizes, strict=True)
            counts = [own if given == usual else given for given, usual, own in wanted]
            # An earlier run may have held out whole prompts where this one takes single pairs.
            seen = {self._mark(pair) for pair in pairs if self._was_seen(pair)}
            parts = hold_out(name, units, counts[0], counts[1], seen, self.config.found.by_position)
            asked, real = (set(map(fingerprint, part)) for part in (parts.references, parts.real))
            references[name] = [
                pair for pair, mark in zip(pairs, marks, strict=True) if mark in asked
            ]
            validation += [pair for pair, mark in zip(pairs, marks, strict=True) if mark in real]
        references = {
            name: each for name, each in {TEST: list(self.test), **references}.items() if each
        }
        held = [*validation, *(pair for pairs in references.values() for pair in pairs)]
        training = self._apart(self._pairs, held)
        if not (references and training):
            raise BertganError(
                "There are too few different prompts to train on some and score the answers to "
                "others. Add more, raise data.references, or give a test set."
            )
        return _Parts(training, validation, references)

    def _examples(self, pairs: Sequence[Pair]) -> dict[str, Example]:
        texts = list({text for pair in pairs for text in (pair.prompt, pair.answer)})
        ids = dict(zip(texts, self.tokenizer.encode(texts), strict=True))
        positions, answers = self.model.checkpoint.positions, dict[str, list[Ids]]()
        for pair in pairs:
            prompt, answer = ids[pair.prompt], ids[pair.answer]
            if (needed := positions_needed(prompt, answer)) > positions:
                raise BertganError(
                    f"{pair.place} takes {needed} tokens, {len(prompt)} of them the prompt's, and "
                    f"the model reads only {positions}. Shorten it, or delete that row."
                )
            answers.setdefault(pair.prompt, []).append(answer)
        return {text: Example(ids[text], each) for text, each in answers.items()}
