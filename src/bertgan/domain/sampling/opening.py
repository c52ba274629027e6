"""Choosing the words that initialise a sample, for models that predict junk from only masks.

Given only masks, BERT favours punctuation, DistilBERT puts about half of its probability on letters
of other scripts, and ModernBERT's first choice is a line break. Later steps then reinforce those
first tokens.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from bertgan.domain.text.batching import pad
from bertgan.ports import Sampler
from bertgan.ports.text import Bools, Vocabulary

_COMMON_WORDS, _STARTING_WORDS = 1000, 10_000
# A model predicts junk if junk tokens get more than this fraction of its probability, although they
# are less than this fraction of its vocabulary.
_JUNK_SHARE = 0.1


def common_words(vocabulary: Vocabulary, surfaces: Sequence[str]) -> Bools | None:
    """Return a boolean mask over the vocabulary that selects its 1,000 most common words.

    Return ``None`` unless the vocabulary is of one language in the Latin alphabet. ``surfaces`` are
    the tokens' texts. A vocabulary is assumed to list its most common words first.
    """
    junk = np.array([is_junk(text) for text in surfaces])
    words: Bools = vocabulary.ordinary & ~junk & np.array([_is_word(text) for text in surfaces])
    if words.sum() < _COMMON_WORDS or junk.mean() >= _JUNK_SHARE:
        return None
    return words & (words.cumsum() <= _COMMON_WORDS)


def predicts_junk(
    sampler: Sampler, surfaces: Sequence[str], blank: Sequence[int], mask: int
) -> bool:
    """Return whether the model predicts line breaks or non-Latin letters at ``blank``'s masks."""
    if not len(junk_ids := np.flatnonzero([is_junk(text) for text in surfaces])):
        return False
    sites = np.flatnonzero(np.equal(blank, mask))[None]
    tokens = np.tile(junk_ids, (*sites.shape, 1))
    log_probs = sampler.propose(pad([list(blank)]), sites, 0, include=tokens).log_probs
    return bool(np.exp(log_probs).sum(-1).mean() > _JUNK_SHARE)


def starting_words(vocabulary: Vocabulary, surfaces: Sequence[str]) -> Bools:
    """Return a boolean mask over the vocabulary that selects its 10,000 most common words.

    If the vocabulary has fewer words, as a Chinese one does, every ordinary token is selected.
    """
    words: Bools = vocabulary.ordinary & np.array([_is_word(text) for text in surfaces])
    enough = words.sum() >= _STARTING_WORDS
    return words & (words.cumsum() <= _STARTING_WORDS) if enough else vocabulary.ordinary


def is_junk(text: str) -> bool:
    """Return whether the text has a line break, or a letter or vowel sign that is not Latin.

    >>> [is_junk(text) for text in ("café, 12", "ம", "ு", "a\\nb")]
    [False, True, True, True]
    """
    if text.isascii():
        return "\n" in text
    letters = (each for each in text if unicodedata.category(each)[0] in "LM")
    return "\n" in text or any("LATIN" not in unicodedata.name(each, "") for each in letters)


def _is_word(text: str) -> bool:
    return len(text) > 2 and text[0] == " " and text[1:].isalpha()
