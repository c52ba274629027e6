"""The words that a sample starts from: always in ``short-sweep``, and in ``sweep`` if need be.

Given only masks, DistilBERT puts about half of its probability on letters of other scripts, and
ModernBERT's first choice is a line break, as in code. Whatever is drawn first confirms itself.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from bertgan.domain.text.batching import pad
from bertgan.ports import Bools, Sampler, Vocabulary

_COMMON_WORDS, _MANY_WORDS = 1000, 10_000
# A model is lost if stray tokens get more than this share of its probability, although they are
# less than this share of its vocabulary.
_STRAY_SHARE = 0.1


def opening_words(
    sampler: Sampler, vocabulary: Vocabulary, surfaces: Sequence[str], blank: Sequence[int]
) -> Bools | None:
    """The words to start from, or ``None`` if the model needs no help with the row ``blank``.

    ``surfaces`` are the tokens as they read. A vocabulary lists its commonest words first.
    """
    stray = np.array([is_stray(text) for text in surfaces])
    words: Bools = vocabulary.ordinary & ~stray & np.array([_is_word(text) for text in surfaces])
    if words.sum() < _COMMON_WORDS or not 0 < stray.mean() < _STRAY_SHARE:
        return None
    sites = np.flatnonzero(np.equal(blank, vocabulary.mask))[None]
    tokens = np.tile(np.flatnonzero(stray), (*sites.shape, 1))
    log_probs = sampler.propose(pad([list(blank)]), sites, 0, include=tokens).log_probs
    lost = np.exp(log_probs).sum(-1).mean() > _STRAY_SHARE
    return words & (words.cumsum() <= _COMMON_WORDS) if lost else None


def many_words(vocabulary: Vocabulary, surfaces: Sequence[str]) -> Bools:
    """The commonest words. A vocabulary that has few, such as a Chinese one, gives every token."""
    words: Bools = vocabulary.ordinary & np.array([_is_word(text) for text in surfaces])
    enough = words.sum() >= _MANY_WORDS
    return words & (words.cumsum() <= _MANY_WORDS) if enough else vocabulary.ordinary


def is_stray(text: str) -> bool:
    """Whether the text has a line break, or a letter or vowel sign that is not Latin.

    >>> [is_stray(text) for text in ("café, 12", "ம", "ு", "a\\nb")]
    [False, True, True, True]
    """
    letters = (each for each in text if unicodedata.category(each)[0] in "LM")
    return "\n" in text or any("LATIN" not in unicodedata.name(each, "") for each in letters)


def _is_word(text: str) -> bool:
    return len(text) > 2 and text[0] == " " and text[1:].isalpha()
