"""The prompts on which the generator practises.

It already answers its training prompts well, so it learns most from new ones.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bertgan.domain.template import Ids

# The share of new prompts, and how often the making of one is tried.
_NEW, _TRIES = 0.75, 50


class Asked(NamedTuple):
    """A prompt, with any real answers that it has."""

    text: str
    ids: Ids
    answers: Sequence[str] = ()


@dataclass(frozen=True)
class Practice:
    training: Sequence[Asked]
    #: The user's prompts that have no answers. If there are none, new ones are spliced.
    unanswered: Sequence[Asked]
    decode: Callable[[Ids], str]
    #: Says whether a prompt is held out, and so must not be practised on.
    held_out: Callable[[str], bool]

    def __call__(self, count: int, rng: np.random.Generator) -> list[Asked]:
        new = round(_NEW * count) if self.training[0].ids else 0
        known = [self.training[n] for n in rng.integers(len(self.training), size=count - new)]
        if self.unanswered:
            return known + [
                self.unanswered[n] for n in rng.integers(len(self.unanswered), size=new)
            ]
        return known + [self._spliced(rng) for _ in range(new)]

    def _spliced(self, rng: np.random.Generator) -> Asked:
        """Twice, replace a prompt's end with that of another, from a bigram that they share.

        A splice is dropped if it has any bigram more often than every real prompt does, which
        would repeat a field. If none is left, as among labels, a training prompt is returned.
        """
        for _ in range(_TRIES):
            first = self.training[int(rng.integers(len(self.training)))]
            ids = tuple(first.ids)
            for _ in range(2 * (len(ids) > 1)):
                places = self._places[ids[(at := int(rng.integers(len(ids) - 1))) : at + 2]]
                ids = ids[:at] + tuple(self._end(*places[rng.integers(len(places))]))
            plausible = len(ids) <= self._longest and all(
                n <= self._most[bigram] for bigram, n in Counter(pairwise(ids)).items()
            )
            if plausible and ids not in self._known:
                text = self.decode(ids)
                if text and "\ufffd" not in text and not self.held_out(text):
                    return Asked(text, ids)
        return first

    def _end(self, number: int, first: int) -> Ids:
        return self.training[number].ids[first:]

    @cached_property
    def _places(self) -> dict[tuple[int, ...], list[tuple[int, int]]]:
        """Each bigram's places, as a prompt's number and a position."""
        places = defaultdict[tuple[int, ...], list[tuple[int, int]]](list)
        for number, prompt in enumerate(self.training):
            for at, bigram in enumerate(pairwise(prompt.ids)):
                places[bigram].append((number, at))
        return places

    @cached_property
    def _most(self) -> Counter[tuple[int, ...]]:
        """The most times that any prompt has each bigram."""
        counts = {bigram: Counter(n for n, _ in places) for bigram, places in self._places.items()}
        return Counter({bigram: max(each.values()) for bigram, each in counts.items()})

    @cached_property
    def _known(self) -> set[tuple[int, ...]]:
        return {tuple(prompt.ids) for prompt in self.training}

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._known))
