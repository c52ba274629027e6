"""A trial's corpora, split into what is trained on and what is held out.

Every row is a pair of a prompt and an answer. Plain text is a pair with an empty prompt.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bertgan.adapters.files.pairs import Pair
from bertgan.config import Config
from bertgan.config.automatic import held_out
from bertgan.domain.answering.holdout import are_labels, unit
from bertgan.domain.text.holdout import fingerprint, hold_out
from bertgan.errors import BertganError, python_or_cli

#: The name of the references in ``data.test``.
TEST = "test"
#: The name of ``gan.prompts`` among a run's files.
PROMPTS = "(prompts)"


class Parts(NamedTuple):
    """One corpus's rows."""

    training: list[Pair]
    #: The rows that the model's texts are scored against.
    references: list[Pair]
    #: The rows that ``data.real`` holds out, which validate the training.
    real: list[Pair]


@dataclass(frozen=True)
class TrialData:
    """A trial's rows, split into training and held-out sets.

    Rows are held out in *units*. A unit is a text, a prompt with all its answers or, if the prompts
    are labels, a single row.
    """

    config: Config
    corpora: Mapping[str, Sequence[Pair]]
    test: Sequence[Pair] = ()
    #: The fingerprints of the units that earlier runs trained on.
    seen: Collection[str] = ()
    #: Prompts that have no answers.
    unanswered: Sequence[str] = ()

    @cached_property
    def rows(self) -> list[Pair]:
        """Every row of every corpus."""
        return [pair for pairs in self.corpora.values() for pair in pairs]

    @cached_property
    def usable(self) -> dict[str, list[Pair]]:
        """Each corpus without the rows that the test set has."""
        usable = {name: self._apart(pairs, self.test) for name, pairs in self.corpora.items()}
        if empty := [name for name, pairs in usable.items() if not pairs]:
            raise BertganError(
                f"Every {self._noun} of the corpus {empty[0]} is in the test set, so none can be "
                f"trained on. Give another file as {python_or_cli('data.test', '--test')}."
            )
        return usable

    @property
    def units(self) -> int:
        """The number of different units in the largest corpus."""
        return max(len(set(map(self._mark, pairs))) for pairs in self.usable.values())

    @cached_property
    def parts(self) -> dict[str, Parts]:
        """Each corpus's split. No corpus trains on a unit that any corpus holds out."""
        held = {name: self._held_out(name, pairs) for name, pairs in self.usable.items()}
        every = [pair for parts in held.values() for pairs in parts for pair in pairs]
        return {name: Parts(self._apart(self.usable[name], every), *held[name]) for name in held}

    @cached_property
    def training(self) -> list[Pair]:
        return [pair for part in self.parts.values() for pair in part.training]

    @cached_property
    def real(self) -> list[Pair]:
        return [pair for part in self.parts.values() for pair in part.real]

    @cached_property
    def references(self) -> dict[str, Sequence[Pair]]:
        """The corpora's references and the test set, by name. Empty sets are left out."""
        own = {name: part.references for name, part in self.parts.items()}
        return {
            name: pairs
            for name, pairs in {**own, TEST: self.test or own.get(TEST)}.items()
            if pairs
        }

    @cached_property
    def practised(self) -> list[str]:
        """The different unanswered prompts that are not held out."""
        found = [text for text in dict.fromkeys(self.unanswered) if not self.holds_out(text)]
        if self.unanswered and not found:
            raise BertganError(
                f"Every prompt in {self.config.gan.prompts} is held out or in the test set, and "
                "those are never trained on. Give other prompts, or leave the file out."
            )
        return found

    def holds_out(self, prompt: str) -> bool:
        """Return whether a prompt is one that must not be trained on."""
        return fingerprint(prompt) in self._held_out_marks

    @cached_property
    def _held_out_marks(self) -> set[str]:
        return {
            self._mark(pair) for pairs in (self.real, *self.references.values()) for pair in pairs
        }

    def fingerprints(self) -> set[str]:
        """Return the fingerprint of every unit that this run, or an earlier one, may train on."""
        return {*self.seen, *map(self._mark, self.training), *map(fingerprint, self.practised)}

    def warnings(self) -> Iterator[str]:
        """Yield warnings about overlaps between the training data and the held-out data."""
        if shared := len(self.rows) - sum(map(len, self.usable.values())):
            yield (
                f"The test set overlaps the corpus: {shared:,} of the corpus's {len(self.rows):,} "
                f"rows have a {self._noun} that is in it. They will not be trained on."
            )
        if left_out := len(set(self.unanswered)) - len(self.practised):
            yield f"{left_out:,} of the unanswered prompts are held out, and so are left out."
        held = [*self.real, *(pair for pairs in self.references.values() for pair in pairs)]
        if leaked := len({self._mark(pair) for pair in held if self._was_seen(pair)}):
            yield (
                f"The run that this one starts from may have trained on {leaked:,} of the "
                f"{len(set(map(self._mark, held))):,} held-out {self._noun}s, which flatters the "
                "scores."
            )

    @property
    def _noun(self) -> str:
        return "sentence" if not self.rows[0].prompt else "pair" if self._labels else "prompt"

    @cached_property
    def _labels(self) -> bool:
        prompts, tested = ([pair.prompt for pair in pairs] for pairs in (self.rows, self.test))
        return bool(prompts[0]) and are_labels(prompts, tested)

    @cached_property
    def _marks(self) -> dict[Pair, str]:
        units = {pair: unit(*pair[:2], self._labels) for pair in (*self.rows, *self.test)}
        marks = {text: fingerprint(text) for text in set(units.values())}
        return {pair: marks[text] for pair, text in units.items()}

    def _mark(self, pair: Pair) -> str:
        """Return the fingerprint of the pair's unit."""
        return self._marks[pair]

    def _was_seen(self, pair: Pair) -> bool:
        """Return whether an earlier run trained on the pair, as a whole prompt or as one row."""
        units = (unit(pair.prompt, pair.answer, labels) for labels in (False, True))
        return bool(self.seen) and any(fingerprint(each) in self.seen for each in units)

    def _apart(self, pairs: Iterable[Pair], others: Iterable[Pair]) -> list[Pair]:
        taken = set(map(self._mark, others))
        return [pair for pair in pairs if self._mark(pair) not in taken]

    def _held_out(self, name: str, pairs: Sequence[Pair]) -> list[list[Pair]]:
        """Return a corpus's references and its real rows."""
        data, found = self.config.data, self.config.found
        first = {self._mark(pair): pair for pair in reversed(pairs)}
        marks = list(dict.fromkeys(map(self._mark, pairs)))
        # A count that is the default for the largest corpus becomes this corpus's own default.
        sizes = zip(
            (data.references, data.real), held_out(found.texts), held_out(len(marks)), strict=True
        )
        references, real = (
            own if given and given == usual else given for given, usual, own in sizes
        )
        seen = {self._mark(pair) for pair in pairs if self._was_seen(pair)}
        chosen = hold_out(name, marks, references, real, seen, found.by_position)
        # Only the first copy of a repeated plain text is held out. The other copies are dropped.
        if not pairs[0].prompt:
            return [[first[mark] for mark in each] for each in chosen]
        return [[pair for pair in pairs if self._mark(pair) in each] for each in map(set, chosen)]
