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
from bertgan.ports.text import Ints


def split(texts: Sequence[str], tokens: str, cased: bool) -> list[list[str]]:
    r"""Tokenise each text. An accent counts the same whether or not it is a separate character.

    All forms of apostrophe or quote count the same too, unless ``tokens`` is ``space``.

    >>> split(["Cafe\u0301 noir"], "space", cased=False) == [["caf\u00e9", "noir"]]
    True
    >>> split(["I\u2019m"], "punctuation", cased=True)
    [['I', "'", 'm']]
    """
    normalized = texts if tokens == "space" else [folded(text, cased) for text in texts]
    return split_verbatim(normalized, tokens, cased)


def split_verbatim(texts: Sequence[str], tokens: str, cased: bool) -> list[list[str]]:
    """Tokenise without unifying apostrophes. A corpus's checksum is computed from these tokens."""
    find = _treebank() if tokens == "treebank" else token_pattern(tokens).findall
    composed = (unicodedata.normalize("NFC", text if cased else text.lower()) for text in texts)
    # The tokens are interned, so that each distinct word is stored once.
    return [list(map(sys.intern, find(text))) for text in composed]


@cache
def _treebank() -> Callable[[str], list[str]]:
    """Return NLTK's tokeniser with a cache, because the jackknife scores each text 20 times."""
    from nltk.tokenize import NLTKWordTokenizer  # NLTK is slow to import

    return lru_cache(maxsize=2**15)(NLTKWordTokenizer().tokenize)


def checksum(texts: Iterable[str]) -> str:
    """Return the short hash that identifies a corpus in a score's signature."""
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Counts:
    """The distinct n-grams of one order n. An n-gram is identified by its index in ``codes``."""

    #: The sorted codes: ``index of the (n − 1)-gram prefix × vocabulary size + last word's id``.
    codes: Ints
    #: A sparse matrix in three arrays: the n-gram's index, the sentence's index, and the count.
    ngrams: Ints
    sentence_ids: Ints
    counts: Ints
    #: For each n-gram: its total count, and its largest and second-largest counts in one sentence.
    total: Ints
    max_count: Ints
    second_count: Ints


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
        # This is the number of words from each position to the end of its sentence.
        remaining = np.cumsum(self.lengths)[owner] - np.arange(len(ids))
        prefix = np.zeros_like(ids)
        self.orders: list[Counts] = []
        for n in range(1, order + 1):
            starts = np.flatnonzero(remaining >= n)
            codes, prefix[starts] = np.unique(
                prefix[starts] * len(self.words) + ids[starts + n - 1], return_inverse=True
            )
            self.orders.append(_tally(codes, prefix[starts], owner[starts], len(sentences)))

    def max_counts_in(self, other: "CountTable") -> list[Ints]:
        """For each order, return each n-gram's largest count in any one sentence of ``other``."""
        words = np.array([other.words.get(word, -1) for word in self.words], np.int64)
        # This holds the index in `other` of each of our (n − 1)-grams, or −1 if it is absent there.
        places = np.zeros(1, np.int64)
        found = []
        for ours, theirs in zip(self.orders, other.orders, strict=True):
            prefix, word = np.divmod(ours.codes, len(self.words))
            prefix, word = places[prefix], words[word]
            codes = prefix * len(other.words) + word
            at = np.searchsorted(theirs.codes, codes)
            present = (prefix >= 0) & (word >= 0) & (np.append(theirs.codes, -1)[at] == codes)
            places = np.where(present, at, -1)
            found.append(np.append(theirs.max_count, 0)[places])
        return found


def _tally(codes: Ints, occurrences: Ints, sentence_ids: Ints, sentences: int) -> Counts:
    pairs, counts = np.unique(occurrences * sentences + sentence_ids, return_counts=True)
    ngrams = pairs // sentences
    sentence_counts = np.bincount(ngrams, minlength=len(codes))
    ascending = counts[np.lexsort((counts, ngrams))]
    last = np.cumsum(sentence_counts) - 1
    second_count = np.where(sentence_counts > 1, ascending[last - 1], 0)
    total = np.bincount(occurrences, minlength=len(codes))
    fields = ngrams, pairs % sentences, counts, total, ascending[last], second_count
    return Counts(codes, *(field.astype(np.int32) for field in fields))
