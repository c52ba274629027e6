"""One attempt at a variant: mask some words, and draw other words in their places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.augmenting.slots import Rules, Slot
from bertgan.domain.layout import FIRST, framed
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import bounded, perturbed
from bertgan.domain.text.matching import Phrases
from bertgan.ports import Floats, Ints

# A word that the model finds less likely than this does not fit, and the old one stays.
_LEAST = float(np.log(1e-3))
# A new word of several pieces is real only if the model is this sure of how it begins.
_LEAST_WITHIN_A_WORD = float(np.log(0.2))
_MOST_PIECES = 3


@dataclass
class _Gap:
    slot: Slot
    #: The new word's tokens, drawn from the last to the first.
    tokens: list[int]
    #: How many of them are still masks.
    left: int
    word: str | None = None


@dataclass
class Attempt:
    """A text with some of its words masked."""

    text: str
    ids: Sequence[int]
    stream: Stream
    gaps: list[_Gap] = field(default_factory=list)

    def variant(self) -> str:
        return self._with(lambda word: word)

    def remainder(self) -> str:
        """The text without the words that were replaced."""
        return " ".join(self._with(lambda word: "").split())

    def writes(self, phrases: Phrases) -> bool:
        """Whether a new word is part of one of the phrases."""
        return len(phrases.spans(self.variant())) > len(phrases.spans(self._with(lambda _: "\0")))

    def _with(self, written: Callable[[str], str]) -> str:
        pieces, end = [], 0
        for gap in self.gaps:
            word = written(gap.word) if gap.word else gap.slot.word
            pieces += [self.text[end : gap.slot.span[0]], word]
            end = gap.slot.span[1]
        return "".join([*pieces, self.text[end:]])


@dataclass(frozen=True)
class Replacer:
    """Draws all of an attempt's words in one pass, and takes a further pass for each piece."""

    reader: Reader
    rules: Rules
    #: The most tokens that the model reads at once. A longer text is read in parts.
    room: int
    top_k: int
    temperature: float

    def attempt(
        self, text: str, ids: Sequence[int], slots: Sequence[Slot], count: int, stream: Stream
    ) -> Attempt:
        """Mask the first ``count`` of the slots that are not next to each other."""
        attempt, near = Attempt(text, ids, stream), set[int]()
        mask = self.rules.tokenizer.vocabulary.mask
        for slot in slots:
            if len(attempt.gaps) < count and near.isdisjoint(slot.sites):
                near.update((slot.sites.start - 1, slot.sites.stop))
                # A word of several pieces is replaced by as many half the time, or else by one.
                several = len(slot.sites) > 1 and stream.uniform(slot.sites.start)[0] < 0.5
                size = min(len(slot.sites), _MOST_PIECES) if several else 1
                attempt.gaps.append(_Gap(slot, [mask] * size, size))
        attempt.gaps.sort(key=lambda gap: gap.slot.span)
        return attempt

    def __call__(self, attempts: Sequence[Attempt]) -> None:
        """Draw the attempts' words."""
        while asked := [(each, *part) for each in attempts for part in self._questions(each)]:
            answers = self.reader([question for _, question, _ in asked], self.top_k)
            for (attempt, _, gaps), answer in zip(asked, answers, strict=True):
                for gap, candidates, log_probs in zip(gaps, *answer, strict=True):
                    self._draw(gap, candidates, log_probs, attempt.stream)

    def _questions(self, attempt: Attempt) -> list[tuple[Question, list[_Gap]]]:
        """What to ask about each gap's last mask, with the gaps that each question is for."""
        ids, parts, end = list[int](), dict[int, list[tuple[int, _Gap]]](), 0
        for gap in attempt.gaps:
            ids += attempt.ids[end : gap.slot.sites.start]
            if gap.left:
                part, site = divmod(len(ids) + gap.left - 1, self.room)
                parts.setdefault(part, []).append((FIRST + site, gap))
            ids += gap.tokens if gap.left or gap.word else [attempt.ids[n] for n in gap.slot.sites]
            end = gap.slot.sites.stop
        ids += attempt.ids[end:]
        vocabulary, questions = self.rules.tokenizer.vocabulary, []
        for part, open_gaps in parts.items():
            row = framed(vocabulary, ids[part * self.room :][: self.room])
            sites, gaps = [site for site, _ in open_gaps], [gap for _, gap in open_gaps]
            # The old word's own piece is a candidate too, so that an ending can stay.
            olds = [attempt.ids[gap.slot.sites[gap.left - len(gap.tokens) - 1]] for gap in gaps]
            questions.append((Question(row, sites, olds), gaps))
        return questions

    def _draw(self, gap: _Gap, candidates: Ints, log_probs: Floats, stream: Stream) -> None:
        """Draw among the candidates that will do. If none will, the old word stays."""
        gap.left -= 1
        fitting = self.rules.fitting(candidates, gap.slot.after_space and not gap.left)
        if gap.left < len(gap.tokens) - 1:
            fitting = fitting[log_probs[fitting] >= _LEAST_WITHIN_A_WORD]
        elif not gap.left:
            fitting = fitting[log_probs[fitting] >= _LEAST]
        ids, key = candidates[fitting].astype(np.int32), stream.keys(gap.slot.sites[0], gap.left)
        [scores] = perturbed(log_probs[fitting], ids, key, bounded(self.temperature))
        # The best score among those that will do is a draw from among them.
        for token in ids[np.argsort(-scores)].tolist():
            gap.tokens[gap.left] = token
            gap.word = None if gap.left else self.rules.replacement(gap.slot, gap.tokens)
            if gap.left or gap.word:
                return
        gap.left = 0
