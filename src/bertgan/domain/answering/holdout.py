"""Which pairs are kept from training: whole prompts or, where prompts are labels, single pairs."""

from collections import Counter
from collections.abc import Sequence

from bertgan.domain.text.holdout import fingerprint

# Labels have at least this many answers on average, and are few or have few words.
_ANSWERS, _FEW, _WORDS = 5, 20, 4


def are_labels(prompts: Sequence[str]) -> bool:
    """A label that is held out could never be answered, where a new question can.

    >>> are_labels(["lost card", "refund"] * 5), are_labels(["lost card", "refund"] * 2)
    (True, False)
    """
    counts = Counter(map(fingerprint, prompts))
    short = all(len(prompt.split()) <= _WORDS for prompt in prompts)
    return len(prompts) >= _ANSWERS * len(counts) and (short or len(counts) < _FEW)


def unit(prompt: str, answer: str, labels: bool) -> str:
    """The text that stands for all the pairs that are held out with this one."""
    return f"{prompt}\0{answer}" if labels else prompt
