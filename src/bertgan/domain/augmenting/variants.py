"""Enough different variants of each text, found in rounds of attempts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from bertgan.domain.augmenting.checking import Check
from bertgan.domain.augmenting.replacing import Attempt, Replacer
from bertgan.domain.augmenting.slots import Slot
from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import folded

# For each round, the attempts that it makes for each variant that is still missing.
_ATTEMPTS = (1, 1, 2, 2, 4)
# From this round on, counted from 0, function words are replaced too.
_WIDER = 3


@dataclass
class _Search:
    text: str
    ids: list[int]
    slots: list[Slot]
    stream: Stream
    #: The text and every variant tried, folded.
    seen: set[str]
    found: list[str] = field(default_factory=list)
    attempts: int = 0


@dataclass(frozen=True)
class Augmenter:
    """Finds variants that differ from their source and from each other by more than capitals."""

    replacer: Replacer
    #: How many to find for each text.
    count: int
    #: The share of a text's words to replace. At least one always is.
    share: float
    #: Given if a variant must keep its source's label.
    check: Check | None = None
    #: Whether a variant can be used, such as in the output's encoding.
    usable: Callable[[str], bool] = lambda text: True
    #: By a text's number, the parts of it that must stay.
    quoted: Callable[[int], Iterable[str]] = lambda number: ()

    def __call__(self, texts: Sequence[str], first: int, stream: Stream) -> list[list[str]]:
        """Up to ``count`` variants of each text. They depend on its number, from ``first``."""
        slots = self.replacer.rules.slots
        searches = [
            _Search(text, *slots(text, self.quoted(n)), stream.split(str(n)), {folded(text)})
            for n, text in enumerate(texts, first)
        ]
        sources = self.check.answers(list(texts)) if self.check else []
        for round_, effort in enumerate(_ATTEMPTS):
            attempts = [
                (number, self._attempt(search, wide=round_ >= _WIDER))
                for number, search in enumerate(searches)
                for _ in range(effort * (self.count - len(search.found)) if search.slots else 0)
            ]
            self.replacer([attempt for _, attempt in attempts])
            new = [(n, each) for n, each in attempts if self._is_new(searches[n], each)]
            # The label must hold without the replaced words too, so that it rests on others.
            for text_of in Attempt.variant, Attempt.remainder:
                if self.check and new:
                    theirs = zip(new, self.check.answers([text_of(e) for _, e in new]), strict=True)
                    new = [pair for pair, its in theirs if self.check.agree(sources[pair[0]], its)]
            for number, attempt in new:
                searches[number].found.append(attempt.variant())
        return [search.found[: self.count] for search in searches]

    def _attempt(self, search: _Search, wide: bool) -> Attempt:
        """Attempts take a text's words in turn, so that its variants differ in different places."""
        slots = [slot for slot in search.slots if wide or not slot.grammatical] or search.slots
        words = max(len(search.text.split()), len(search.slots))
        count = max(1, round(self.share * words))
        turn, place = divmod(search.attempts * count, len(slots))
        shuffled = search.stream.split(f"order/{turn}").permutation(len(slots)).tolist()
        order = [slots[n] for n in shuffled[place:] + shuffled[:place]]
        search.attempts += 1
        stream = search.stream.split(str(search.attempts))
        return self.replacer.attempt(search.text, search.ids, order, count, stream)

    def _is_new(self, search: _Search, attempt: Attempt) -> bool:
        known = folded(variant := attempt.variant()) in search.seen
        search.seen.add(folded(variant))
        excluded = self.replacer.rules.excluded
        return not known and self.usable(variant) and not attempt.writes(excluded)
