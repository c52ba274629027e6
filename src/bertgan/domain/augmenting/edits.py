"""Asking the model which words fit a text's slots."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.augmenting.slots import Rules, Slot
from bertgan.domain.layout import FIRST, framed
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import clip_temperature, gumbel_scores
from bertgan.domain.text.matching import folded
from bertgan.domain.text.words import word_spans
from bertgan.ports.text import Floats, Ints

# A synonym fits if log p(new) ≥ _SYNONYM + max(log p(old), _RARE) / 2. The floor is for an old
# word of several tokens, whose first token is seldom likely alone.
_SYNONYM, _RARE = -5.0, -10.0
# A word that the model chose fits if p(new) ≥ _CHOSEN × (1 − p(old)).
_CHOSEN = 1e-3
# This many tokens are read beyond the top k, because the rules reject many.
_SPARE = 15
# A slot is offered at most this many synonyms.
_OFFERED = 15
# Two masks of one pass are at least this many tokens apart.
_APART = 3
#: A longer text is read in parts of this many tokens.
PART = 96


class Edit(NamedTuple):
    slot: Slot
    word: str


@dataclass
class Draft:
    """A text, and the edits that have been found for it so far."""

    text: str
    ids: Sequence[int]
    #: The slots that are still to be read, in order.
    unread: list[Slot]
    stream: Stream
    #: Each list holds one slot's edits, in the order in which they were drawn.
    edits: list[list[Edit]] = field(default_factory=list)

    def written(self, edits: Iterable[Edit], instead: str | None = None) -> str:
        """Return the edited text. If ``instead`` is given, it takes the place of each new word."""
        pieces, end = [], 0
        for slot, word in sorted(edits, key=lambda edit: edit.slot.span):
            pieces += [self.text[end : slot.span[0]], word if instead is None else instead]
            end = slot.span[1]
        return "".join([*pieces, self.text[end:]])


@dataclass(frozen=True)
class Editor:
    """Reads a few slots of each text in one pass."""

    reader: Reader
    rules: Rules
    #: The most tokens that the model reads at once.
    room: int
    top_k: int
    temperature: float

    def draft(self, text: str, quoted: Iterable[str], stream: Stream) -> Draft:
        ids, slots = self.rules.slots(text, quoted)
        shuffled = (slots[n] for n in stream.permutation(len(slots)))
        usable = [slot for slot in shuffled if slot.offered is None or self._offers(slot)]
        return Draft(text, ids, sorted(usable, key=lambda slot: slot.rank), stream)

    def __call__(self, drafts: Sequence[Draft]) -> None:
        asked = [(draft, slots) for draft in drafts for slots in self._take(draft)]
        questions = [self._question(draft.ids, slots) for draft, slots in asked]
        answers = self.reader(questions, self.top_k + _SPARE)
        for (draft, slots), answer in zip(asked, answers, strict=True):
            for slot, tokens, log_probs in zip(slots, *answer, strict=True):
                if edits := self._edits(draft, slot, tokens, log_probs):
                    draft.edits.append(edits)

    @property
    def _part(self) -> int:
        """A part's length in tokens. A row may hold a part twice, so it is under ``room / 2``."""
        return max(1, min(PART, (self.room - 2) * 2 // 5))

    def _take(self, draft: Draft) -> Iterable[list[Slot]]:
        """Take the next slots that are far enough apart, grouped by their part of the text."""
        parts, near, left = dict[int, list[Slot]](), set[int](), []
        for slot in draft.unread:
            start, stop = slot.sites.start, slot.sites.stop
            if near.isdisjoint(range(start, stop + 1)):
                near.update(range(start - _APART + 1, stop + _APART))
                parts.setdefault(start // self._part, []).append(slot)
            else:
                left.append(slot)
        draft.unread = left
        return (sorted(slots, key=lambda slot: slot.span) for slots in parts.values())

    def _question(self, ids: Sequence[int], slots: Sequence[Slot]) -> Question:
        """Mask the slots. If the model chooses, the source comes first (Qiang et al., 2020)."""
        vocabulary, end = self.rules.tokenizer.vocabulary, slots[0].sites.start
        end -= end % self._part
        stop, row, sites, wanted = end + self._part, list[int](), [], []
        if any(slot.offered is None for slot in slots):
            row = [*ids[end:stop], vocabulary.end]
        for slot in slots:
            row += [*ids[end : slot.sites.start], vocabulary.mask]
            sites.append(FIRST + len(row) - 1)
            offers, end = list(self._offers(slot)), slot.sites.stop
            wanted.append(offers + [ids[slot.sites.start]] * (1 + _OFFERED - len(offers)))
        return Question(framed(vocabulary, [*row, *ids[end:stop]]), sites, wanted)

    def _edits(self, draft: Draft, slot: Slot, tokens: Ints, log_probs: Floats) -> list[Edit]:
        """Draw the words that fit. ``tokens`` has the likeliest, the synonyms and the old word."""
        top, old = len(tokens) - 1 - _OFFERED, float(log_probs[-1])
        if slot.offered is None:
            present = {folded(draft.text[a:b]) for a, b in word_spans(draft.text)}
            likely = np.flatnonzero(np.exp(log_probs[:top]) >= _CHOSEN * -np.expm1(old)).tolist()
            new = ((at, self.rules.replacement(slot, tokens[at], present)) for at in likely)
            fitting = dict([(at, word) for at, word in new if word][: self.top_k])
        else:
            offers = dict(enumerate(self._offers(slot).values(), top))
            least = _SYNONYM + max(old, _RARE) / 2
            fitting = {at: word for at, word in offers.items() if log_probs[at] >= least}
        places = np.array(list(fitting), int)
        ids, key = tokens[places].astype(np.int32), draft.stream.keys(*slot.span)
        [scores] = gumbel_scores(log_probs[places], ids, key, clip_temperature(self.temperature))
        return [Edit(slot, fitting[at]) for at in places[np.argsort(-scores)].tolist()]

    def _offers(self, slot: Slot) -> dict[int, str]:
        """Return the slot's synonyms that are one token each, by their token ids."""
        found = ((self._token(word, slot.after_space), word) for word in slot.offered or ())
        return dict([(token, word) for token, word in found if token is not None][:_OFFERED])

    @cached_property
    def _token(self) -> Callable[[str, bool], int | None]:
        tokenizer = self.rules.tokenizer

        @cache
        def token(word: str, after_space: bool) -> int | None:
            ids, spans = tokenizer.located(f"a {word}" if after_space else word)
            whole = spans and spans[-1][1] - spans[-1][0] == len(word)
            return ids[-1] if whole and tokenizer.vocabulary.ordinary[ids[-1]] else None

        return token
