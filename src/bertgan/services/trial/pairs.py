"""From corpora of prompts and answers to what is trained on, and what is asked afterwards."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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
from bertgan.domain.answering.writing import Orthography, Word, ids_of, split
from bertgan.domain.text.holdout import fingerprint, hold_out
from bertgan.errors import BertganError, worded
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
        return Swapper.of(list(self.training.values()), model.tokenizer, model.checkpoint.positions)

    @cached_property
    def answering(self) -> Answering:
        """With all that the starting model knew."""
        vocabulary, pairs = self.model.tokenizer.vocabulary, self._parts.training
        answers = [answer for example in self.training.values() for answer in example.answers]
        was = self.model.answering or Answering([], 0, "", Orthography())
        words = {vocabulary.end, *was.words}.union(*answers) - {vocabulary.unknown}
        new = Orthography.of(
            [(self._words[pair.prompt], self._words[pair.answer]) for pair in pairs]
        )
        old = was.orthography
        return Answering(
            sorted(words),
            max(was.longest, *map(len, answers)),
            self.config.data.prompt_column,
            Orthography(
                {**old.forms, **new.forms},
                sorted({*old.unprompted, *new.unprompted}),
                {**old.spaces, **new.spaces},
                new.capitals,
            ),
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
        if leaked := len(held.intersection(self.seen)):
            yield (
                f"The run that this one starts from may have trained on {leaked:,} of the "
                f"{len(held):,} held-out {what}, which flatters the scores."
            )

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [pair for corpus in self.corpora.values() for pair in corpus.pairs]

    @cached_property
    def _labels(self) -> bool:
        return are_labels([pair.prompt for pair in self._pairs])

    def _mark(self, pair: Pair) -> str:
        return fingerprint(unit(pair.prompt, pair.answer, self._labels))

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
            parts = hold_out(name, units, counts[0], counts[1], self.seen)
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

    @cached_property
    def _words(self) -> dict[str, list[Word]]:
        texts = list({text for pair in self._pairs for text in (pair.prompt, pair.answer)})
        return dict(zip(texts, split(self.model.tokenizer, texts), strict=True))

    def _examples(self, pairs: Iterable[Pair]) -> dict[str, Example]:
        unknown, positions = (
            self.model.tokenizer.vocabulary.unknown,
            self.model.checkpoint.positions,
        )
        answers: dict[str, list[Ids]] = {}
        for pair in pairs:
            asked = self._words[pair.prompt]
            # A word that the model has no token for can only be copied.
            copyable = {word.text for word in asked}
            known = (
                w for w in self._words[pair.answer] if unknown not in w.ids or w.text in copyable
            )
            prompt, answer = ids_of(asked), ids_of(known)
            if not (prompt and answer):
                raise BertganError(
                    f"{pair.place} has no word of its {'answer' if prompt else 'prompt'} that the "
                    "model knows. Delete that row, or use a model for its language."
                )
            if (needed := positions_needed(prompt, answer)) > positions:
                raise BertganError(
                    f"{pair.place} takes {needed} tokens, {len(prompt)} of them the prompt's, and "
                    f"the model reads only {positions}. Shorten it, or delete that row."
                )
            answers.setdefault(pair.prompt, []).append(answer)
        return {text: Example(ids_of(self._words[text]), each) for text, each in answers.items()}
