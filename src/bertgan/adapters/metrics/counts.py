"""N-gram count tables, from which every n-gram score is read."""

import hashlib
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from bertgan.domain.text.matching import folded
from bertgan.domain.text.words import token_pattern
from bertgan.ports import Ints


def split(texts: Sequence[str], tokens: str, cased: bool) -> list[list[str]]:
    r"""Each text's tokens. An accent counts the same whether or not it is a separate character.

    So does every form of apostrophe or quote, unless the tokens are ``space``.

    >>> split(["Cafe\u0301 noir"], "space", cased=False) == [["caf\u00e9", "noir"]]
    True
    >>> split(["I\u2019m"], "punctuation", cased=True)
    [['I', "'", 'm']]
    """
    alike = texts if tokens == "space" else [folded(text, cased) for text in texts]
    return as_typed(alike, tokens, cased)


def as_typed(texts: Sequence[str], tokens: str, cased: bool) -> list[list[str]]:
    """The tokens with their own apostrophes, from which a corpus's checksum is made."""
    find = _treebank() if tokens == "treebank" else token_pattern(tokens).findall
    composed = (unicodedata.normalize("NFC", text if cased else text.lower()) for text in texts)
    # Interned, so that memory holds each word once.
    return [list(map(sys.intern, find(text))) for text in composed]


@cache
def _treebank() -> Callable[[str], list[str]]:
    """It remembers its last texts, because standard errors score the same ones twenty times."""
    from nltk.tokenize import NLTKWordTokenizer  # slow to import

    return lru_cache(maxsize=2**15)(NLTKWordTokenizer().tokenize)


def checksum(texts: Iterable[str]) -> str:
    """What stands for a corpus in a score's signature."""
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Counts:
    """The distinct n-grams of one length n. An n-gram's number is its index in ``codes``."""

    #: Sorted. A code is ``place of the first n − 1 words × vocabulary size + last word``.
    codes: Ints
    #: One entry for each n-gram in each sentence: the n-gram, the sentence, and how often.
    grams: Ints
    owners: Ints
    counts: Ints
    #: For each n-gram: its total count, and its largest and second-largest counts in one sentence.
    total: Ints
    most: Ints
    second: Ints


class CountTable:
    """The n-grams of some sentences, from order 1 to ``order``."""

    def __init__(self, sentences: Sequence[Sequence[str]], order: int) -> None:
        self.words: dict[str, int] = {}
        self.lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        ids = np.fromiter(
            (self.words.setdefault(word, len(self.words)) for s in sentences for word in s),
            np.int64,
        )
        owner = np.repeat(np.arange(len(sentences)), self.lengths)
        room = np.cumsum(self.lengths)[owner] - np.arange(len(ids))  # words left in the sentence
        prefix = np.zeros_like(ids)
        self.orders: list[Counts] = []
        for n in range(1, order + 1):
            starts = np.flatnonzero(room >= n)
            codes, prefix[starts] = np.unique(
                prefix[starts] * len(self.words) + ids[starts + n - 1], return_inverse=True
            )
            self.orders.append(_tally(codes, prefix[starts], owner[starts], len(sentences)))

    def most_in(self, other: "CountTable") -> list[Ints]:
        """By order, each of our n-grams' largest count in any one sentence of ``other``."""
        words = np.array([other.words.get(word, -1) for word in self.words], np.int64)
        places = np.zeros(1, np.int64)  # of our previous order's n-grams in theirs; −1 if absent
        found = []
        for ours, theirs in zip(self.orders, other.orders, strict=True):
            prefix, word = np.divmod(ours.codes, len(self.words))
            prefix, word = places[prefix], words[word]
            codes = prefix * len(other.words) + word
            at = np.searchsorted(theirs.codes, codes)
            present = (prefix >= 0) & (word >= 0) & (np.append(theirs.codes, -1)[at] == codes)
            places = np.where(present, at, -1)
            found.append(np.append(theirs.most, 0)[places])
        return found


def _tally(codes: Ints, occurrences: Ints, owners: Ints, sentences: int) -> Counts:
    pairs, counts = np.unique(occurrences * sentences + owners, return_counts=True)
    grams = pairs // sentences
    holders = np.bincount(grams, minlength=len(codes))
    ascending, last = counts[np.lexsort((counts, grams))], np.cumsum(holders) - 1
    second = np.where(holders > 1, ascending[last - 1], 0)
    total = np.bincount(occurrences, minlength=len(codes))
    fields = grams, pairs % sentences, counts, total, ascending[last], second
    return Counts(codes, *(field.astype(np.int32) for field in fields))
