"""Combining the edits that fit a text into different variants."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from bertgan.domain.augmenting.checking import Check
from bertgan.domain.augmenting.edits import Draft, Edit, Editor
from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import folded

# This many edits are tried for each word that a variant should change.
_TRIED = 4


@dataclass
class _Search:
    draft: Draft
    #: How many words a variant should change.
    size: int
    #: The text and every variant tried, folded.
    seen: set[str]
    found: list[str] = field(default_factory=list)
    #: The sets of edits that are left to try, once every slot has been read.
    rest: Iterator[list[Edit]] | None = None
    passes: int = 0
    over: bool = False


@dataclass(frozen=True)
class Augmenter:
    """Finds variants that differ from their source and from each other by more than capitals."""

    editor: Editor
    #: The most variants to find for each text.
    count: int
    #: The share of a text's words to change. At least one word always changes.
    share: float
    #: The classifier, if a variant must keep its source's label.
    check: Check | None = None
    #: A function that says whether a variant can be written, for example in the output's encoding.
    usable: Callable[[str], bool] = lambda text: True
    #: A function that takes a text's number, and returns the parts of the text that must not
    #: change.
    quoted: Callable[[int], Iterable[str]] = lambda number: ()

    def __call__(self, texts: Sequence[str], first: int, stream: Stream) -> list[list[str]]:
        """Return each text's variants. Its number, counted from ``first``, seeds its draws."""
        searches = []
        for number, text in enumerate(texts, first):
            draft = self.editor.draft(text, self.quoted(number), stream.split(str(number)))
            words = max(len(text.split()), len(draft.unread))
            searches.append(_Search(draft, max(1, round(self.share * words)), {folded(text)}))
        sources = self.check.answers(list(texts)) if self.check else []
        while lacking := [
            (n, s) for n, s in enumerate(searches) if len(s.found) < self.count and not s.over
        ]:
            self.editor([search.draft for _, search in lacking])
            new = [(n, s.draft, edits) for n, s in lacking for edits in self._proposed(s)]
            # The label must also hold with the new words removed, so that it rests on the others.
            for instead in None, "":
                if self.check and new:
                    written = [draft.written(edits, instead) for _, draft, edits in new]
                    tidy = written if instead is None else [" ".join(t.split()) for t in written]
                    theirs = zip(new, self.check.answers(tidy), strict=True)
                    new = [each for each, its in theirs if self.check.agree(sources[each[0]], its)]
            for number, draft, edits in new:
                searches[number].found.append(draft.written(edits))
        return [search.found for search in searches]

    def _proposed(self, search: _Search) -> list[list[Edit]]:
        """Return edits for the missing variants, once enough slots are read to vary them."""
        draft, size, missing = search.draft, search.size, self.count - len(search.found)
        search.passes += 1
        if search.passes > self.count * size and not self.check:
            draft.unread = []  # the best slots come first, and the rest seldom repay a pass
        if draft.unread:
            waiting = [slot for slot in draft.unread if slot.rank == 0 and size > 1]
            enough = len(draft.edits) >= (max(self.count, size) if waiting else self.count)
            # Unlike a synonym, a word of the model's own choice is nearly sure to be found.
            if any(slot.offered is None for slot in waiting):
                enough &= sum(edits[0].slot.rank == 0 for edits in draft.edits) >= size
            sets = _sets(draft, [size] if enough else [])
        else:
            rounds = 2 * -(-self.count // max(1, sum(map(len, draft.edits))))
            sizes = [size] * rounds + [1] + [size + 1] * rounds
            sets = search.rest = search.rest or _sets(draft, sizes)
        new = list(islice((edits for edits in sets if self._is_new(search, edits)), missing))
        search.over = not (draft.unread or new)
        return new

    def _is_new(self, search: _Search, edits: Sequence[Edit]) -> bool:
        known = folded(variant := search.draft.written(edits)) in search.seen
        search.seen.add(folded(variant))
        excluded = self.editor.rules.excluded
        had = excluded.spans(search.draft.written(edits, "\0"))
        return not known and self.usable(variant) and len(excluded.spans(variant)) <= len(had)


def _sets(draft: Draft, sizes: Iterable[int]) -> Iterator[list[Edit]]:
    """For each size, yield every edit in turn, together with others up to ``size`` edits in all."""
    slots = sorted(draft.edits, key=lambda edits: edits[0].slot.rank)
    leaders = [edit for turn in zip_longest(*slots) for edit in turn if edit]
    # Replacing a function word such as "the" seldom helps, so a variant changes at most one.
    others = [edit for edit in leaders if edit.slot.rank == 0]
    for turn, size in enumerate(sizes):
        rng = draft.stream.rng(turn) if size > 1 else None
        for leader in leaders:
            chosen, near = [leader], _around(leader)
            for number in rng.permutation(len(others))[: _TRIED * size] if rng else ():
                if len(chosen) < size and near.isdisjoint(others[number].slot.sites):
                    chosen.append(others[number])
                    near |= _around(others[number])
            yield chosen


def _around(edit: Edit) -> set[int]:
    """Return an edit's sites and their neighbours, which were its context and must not change."""
    return set(range(edit.slot.sites.start - 1, edit.slot.sites.stop + 1))
