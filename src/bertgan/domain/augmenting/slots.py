"""Finding the words of a text that may change, and the words that may replace them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bertgan.domain.augmenting.lexicon import Lexicon
from bertgan.domain.text import gaps, protected, words
from bertgan.domain.text.matching import Phrases, folded
from bertgan.domain.text.protected import FUNCTION_WORDS, KINDS
from bertgan.domain.text.words import Span
from bertgan.ports.text import Writer


@dataclass(frozen=True)
class Slot:
    """A word that may be replaced."""

    word: str
    #: The word's characters in the text.
    span: Span
    #: The word's tokens in the text's ids.
    sites: range
    #: Whether its first token follows a space. A new word's token must match it.
    after_space: bool
    #: The synonyms that may replace the word. ``None`` lets the model choose.
    offered: Sequence[str] | None
    #: The order of preference: 0, or 1 for a function word, which changes only if the other words
    #: give too few variants.
    rank: int


@dataclass(frozen=True)
class Rules:
    """The rules for what may change. The model may not write a word of a protected kind either."""

    tokenizer: Writer
    lexicon: Lexicon
    #: The :data:`protected.KINDS` that may change. ``meaning`` lets the model choose every word.
    change: Collection[str]
    #: The words and phrases that the user wants kept.
    kept: Phrases
    #: A new word may not be one of these words and phrases, or complete one.
    excluded: Phrases

    def slots(self, text: str, quoted: Iterable[str] = ()) -> tuple[list[int], list[Slot]]:
        """Return the text's ids, with no start or end token, and its slots.

        The ``quoted`` words and phrases stay in this text.
        """
        text = words.straighten_quotes(text)
        ids, tokens = self.tokenizer.located(text)
        if self.tokenizer.vocabulary.unknown in ids:  # it may hide a word that an emoji touches
            ids, tokens = self.tokenizer.located(words.without_emoji(text))
        starts, after_space = [start for start, _ in tokens], self.tokenizer.spelling.after_space
        spans = gaps.maskable(self.tokenizer, text, ids, tokens)
        english = "meaning" not in self.change and self.lexicon.covers(text)
        held = [*self.kept.spans(text), *Phrases(quoted).spans(text)]
        held += [span for find in self._finders() for span in find(text)]
        freed = [span for kind in KINDS if kind in self.change for span in KINDS[kind](text)]
        open_, listed = (set(protected.outside(spans, each)) for each in (held, freed))
        slots, taken = list[Slot](), {folded(text[start:stop]) for start, stop in spans}
        for (first, last), (start, stop) in pairwise([(0, 0), *spans]):
            sites = range(bisect_left(starts, start), bisect_left(starts, stop))
            if (start, stop) not in open_ or not sites or tokens[sites[0]][0] != start:
                continue
            word, before = text[start:stop], text[first:last].lower()
            spaced = bool(after_space[ids[sites[0]]])
            # After "a" or "an", a new word must begin as the old one does.
            like = word if before in ("a", "an") else ""
            # Half of a compound, such as "well-made", is seldom worth replacing.
            joined = "-" in text[max(0, start - 1) : stop + 1]
            if tokens[sites[-1]][1] == stop and not joined and words.is_word(word):
                if not english or (start, stop) not in listed:
                    rank = int(word.lower() in FUNCTION_WORDS)
                    slots.append(Slot(word, (start, stop), sites, spaced, None, rank))
                elif offered := _usable(self.lexicon.synonyms(word), taken, like):
                    offered = [_cased(each, word) for each in offered]
                    slots.append(Slot(word, (start, stop), sites, spaced, offered, 0))
        return ids, slots

    def replacement(self, slot: Slot, token: int, present: Collection[str]) -> str | None:
        """Return the token as a word with the old word's capitals, or ``None`` if it is unfit.

        ``present`` holds the text's words, folded.
        """
        spelling, ordinary = self.tokenizer.spelling, self.tokenizer.vocabulary.ordinary
        if not ordinary[token] or spelling.after_space[token] != slot.after_space:
            return None
        new, old = self.tokenizer.write([token]), slot.word
        stray_letter = len(new) == 1 < len(old) and new.isascii() and new.lower() != "a"
        # A capital from a cased model, where the text had none, is a name.
        named = old.islower() and not new.islower()
        if not words.is_word(new) or _same_stem(new, old) or stray_letter or named:
            return None
        # The model likes to copy a word from the text, as in "rich and rich".
        copied = len(new) > 1 and folded(new) in present
        if (copied or new.lower() in FUNCTION_WORDS) and old.lower() not in FUNCTION_WORDS:
            return None
        if new in self.excluded or any(any(find(new.lower())) for find in self._finders()):
            return None
        return _cased(new, old)

    def _finders(self) -> list[Callable[[str], Iterator[Span]]]:
        return [protected.markup, *(KINDS[kind] for kind in KINDS if kind not in self.change)]


def _usable(offered: Iterable[str], present: Collection[str], like: str) -> list[str]:
    def vowel(word: str) -> bool:
        return bool(re.match("[aeiou]|hon|hour", word.lower()))

    return [w for w in offered if w not in present and (not like or vowel(w) == vowel(like))]


def _cased(new: str, old: str) -> str:
    if old.isupper() and old != "I":
        return new.upper()
    return new.capitalize() if old[0].isupper() else new


def _same_stem(new: str, old: str) -> bool:
    """Return whether two words differ only in their endings, capitals or accents."""
    pair = [
        "".join(
            c for c in unicodedata.normalize("NFKD", w.casefold()) if not unicodedata.combining(c)
        )
        for w in (new, old)
    ]
    stem = max(4, min(map(len, pair)) - 1)
    return pair[0][:stem] == pair[1][:stem]
