"""Which words of a text may be replaced, and by what."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.text import gaps, protected, words
from bertgan.domain.text.matching import Phrases, folded
from bertgan.domain.text.protected import FUNCTION_WORDS
from bertgan.domain.text.words import Span
from bertgan.ports import Ints, Writer


@dataclass(frozen=True)
class Slot:
    """A word that may be replaced."""

    word: str
    #: Where it is in the text.
    span: Span
    #: Where its tokens are in the text's ids.
    sites: range
    #: Whether its first token follows a space. That of a new word must do the same.
    after_space: bool
    #: All the text's words, folded.
    others: Collection[str]

    @property
    def grammatical(self) -> bool:
        """Such a word is replaced only if the others give too few variants."""
        return self.word.lower() in FUNCTION_WORDS


@dataclass(frozen=True)
class Rules:
    """What stays whole in a text. No new word may be of a protected kind either."""

    tokenizer: Writer
    #: Those of :data:`protected.KINDS` that are protected. Markup always is.
    kinds: Collection[str]
    #: Further words and phrases that the user wants kept.
    kept: Phrases
    #: Those that no new word may be, or complete.
    excluded: Phrases

    def slots(self, text: str, quoted: Iterable[str] = ()) -> tuple[list[int], list[Slot]]:
        """The text's ids, with no start or end token, and its words that may be replaced.

        The ``quoted`` words and phrases stay in this text.
        """
        text = words.straight(text)
        ids, tokens = self.tokenizer.located(text)
        if self.tokenizer.vocabulary.unknown in ids:  # it may hide a word that an emoji touches
            ids, tokens = self.tokenizer.located(words.without_emoji(text))
        starts, after_space = [start for start, _ in tokens], self.tokenizer.spelling.after_space
        spans, slots = gaps.maskable(self.tokenizer, text, ids, tokens), []
        others = {folded(text[start:stop]) for start, stop in spans}
        held = [*self._protected(text), *Phrases(quoted).spans(text)]
        for start, stop in protected.outside(spans, held):
            sites = range(bisect_left(starts, start), bisect_left(starts, stop))
            whole = sites and (tokens[sites[0]][0], tokens[sites[-1]][1]) == (start, stop)
            # Half of a compound, such as "well-made", is seldom worth replacing.
            joined = "-" in text[max(0, start - 1) : stop + 1]
            if whole and not joined and words.is_word(word := text[start:stop]):
                spaced = bool(after_space[ids[sites[0]]])
                slots.append(Slot(word, (start, stop), sites, spaced, others))
        return ids, slots

    def fitting(self, candidates: Ints, after_space: bool) -> Ints:
        """The places of those candidates that are letters, and that follow a space or do not."""
        spelling, ordinary = self.tokenizer.spelling, self.tokenizer.vocabulary.ordinary
        fit = ordinary[candidates] & spelling.lettered[candidates]
        return np.flatnonzero(fit & (spelling.after_space[candidates] == after_space))

    def replacement(self, slot: Slot, ids: Sequence[int]) -> str | None:
        """The word of these tokens, with the old word's capitals; ``None`` if it will not do."""
        new, old = self.tokenizer.write(ids), slot.word
        stray_letter = len(new) == 1 < len(old) and new.isascii() and new.lower() != "a"
        # A capital from a cased model, where the text had none, is a name.
        named = old.islower() and not new.islower()
        if not words.is_word(new) or _plain(new) == _plain(old) or stray_letter or named:
            return None
        # The model likes to copy a word from the text, as in "rich and rich".
        copied = len(new) > 1 and folded(new) in slot.others
        if (copied or new.lower() in FUNCTION_WORDS) and not slot.grammatical:
            return None
        if new in self.excluded or any(any(find(new.lower())) for find in self._finders()):
            return None
        if old.isupper() and old != "I":
            return new.upper()
        return new.capitalize() if old[0].isupper() else new

    def _finders(self) -> list[Callable[[str], Iterator[Span]]]:
        return [protected.markup, *(protected.KINDS[kind] for kind in self.kinds)]

    def _protected(self, text: str) -> Iterator[Span]:
        yield from self.kept.spans(text)
        for find in self._finders():
            yield from find(text)


def _plain(word: str) -> str:
    """Without capitals or accents, which an uncased model cannot write."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
