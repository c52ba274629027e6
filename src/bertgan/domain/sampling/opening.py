"""The words that a sample starts from, where a row of masks would lead a model astray.

Given only masks, BERT favours punctuation, DistilBERT puts about half of its probability on letters
of other scripts, and ModernBERT's first choice is a line break. The first draws confirm themselves.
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


def common_words(vocabulary: Vocabulary, surfaces: Sequence[str]) -> Bools | None:
    """``None`` unless the vocabulary is of one language, in the Latin alphabet.

    ``surfaces`` are the tokens as they read. A vocabulary lists its commonest words first.
    """
    stray = np.array([is_stray(text) for text in surfaces])
    words: Bools = vocabulary.ordinary & ~stray & np.array([_is_word(text) for text in surfaces])
    if words.sum() < _COMMON_WORDS or stray.mean() >= _STRAY_SHARE:
        return None
    return words & (words.cumsum() <= _COMMON_WORDS)


def is_lost(sampler: Sampler, surfaces: Sequence[str], blank: Sequence[int], mask: int) -> bool:
    """Whether the model expects line breaks or other scripts in the row ``blank``."""
    if not len(strays := np.flatnonzero([is_stray(text) for text in surfaces])):
        return False
    sites = np.flatnonzero(np.equal(blank, mask))[None]
    tokens = np.tile(strays, (*sites.shape, 1))
    log_probs = sampler.propose(pad([list(blank)]), sites, 0, include=tokens).log_probs
    return bool(np.exp(log_probs).sum(-1).mean() > _STRAY_SHARE)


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
    if text.isascii():
        return "\n" in text
    letters = (each for each in text if unicodedata.category(each)[0] in "LM")
    return "\n" in text or any("LATIN" not in unicodedata.name(each, "") for each in letters)


def _is_word(text: str) -> bool:
    return len(text) > 2 and text[0] == " " and text[1:].isalpha()
