"""Enough different variants of each text, found in rounds of attempts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bertgan.domain.augmenting.replacing import Attempt, Replacer
from bertgan.domain.augmenting.slots import Slot
from bertgan.domain.noise import Stream
from bertgan.ports import Floats

# For each round, the attempts that it makes for each variant that is still missing.
_ATTEMPTS = (1, 1, 2, 2, 4)
# From this round on, counted from 0, function words are replaced too.
_WIDER = 3
# A variant whose label only just wins has often lost it in a reader's eyes.
_SHARE_OF_THE_LEAD = 0.9


def keeps_label(source: Floats, variant: Floats) -> bool:
    """Whether, by a classifier's logits, the source's label wins in the variant about as clearly.

    >>> source = np.array([0.0, 4.0, 1.0])
    >>> keeps_label(source, np.array([0.0, 3.0, 0.2])), keeps_label(source, np.array([2, 3, 0]))
    (True, False)
    """
    label = source.argmax()
    before, after = (each[label] - np.delete(each, label).max() for each in (source, variant))
    return bool(after >= _SHARE_OF_THE_LEAD * before)


@dataclass
class _Search:
    text: str
    ids: list[int]
    slots: list[Slot]
    stream: Stream
    #: The text and every variant tried, in lower case.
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
    #: Gives each text's logits, if a variant must keep its source's label.
    classify: Callable[[Sequence[str]], list[Floats]] | None = None
    #: Whether a variant can be used, such as in the output's encoding.
    usable: Callable[[str], bool] = lambda text: True

    def __call__(self, texts: Sequence[str], first: int, stream: Stream) -> list[list[str]]:
        """Up to ``count`` variants of each text. They depend on its number, from ``first``."""
        searches = [
            _Search(text, *self.replacer.rules.slots(text), stream.split(str(n)), {text.lower()})
            for n, text in enumerate(texts, first)
        ]
        sources = self.classify(texts) if self.classify else []
        for round_, effort in enumerate(_ATTEMPTS):
            attempts = [
                (number, self._attempt(search, wide=round_ >= _WIDER))
                for number, search in enumerate(searches)
                for _ in range(effort * (self.count - len(search.found)) if search.slots else 0)
            ]
            self.replacer([attempt for _, attempt in attempts])
            new = [(n, each) for n, each in attempts if self._is_new(searches[n], each.variant())]
            # The label must hold without the replaced words too, so that it rests on others.
            for text_of in Attempt.variant, Attempt.remainder:
                if self.classify and new:
                    theirs = zip(
                        new, self.classify([text_of(each) for _, each in new]), strict=True
                    )
                    new = [pair for pair, logits in theirs if keeps_label(sources[pair[0]], logits)]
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

    def _is_new(self, search: _Search, variant: str) -> bool:
        known = variant.lower() in search.seen
        search.seen.add(variant.lower())
        return not known and self.usable(variant)
