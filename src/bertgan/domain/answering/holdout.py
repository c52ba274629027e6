"""Which pairs are kept from training: whole prompts or, where prompts are labels, single pairs."""

from collections.abc import Sequence

from bertgan.domain.text.holdout import fingerprint

# Labels have at least this many answers on average. With fewer than the second, there is doubt.
_ANSWERS, _MANY_ANSWERS = 5, 20
# A label's name has at most this many words. Longer prompts are labels only if they are this few.
_WORDS, _FEW = 4, 20


def are_labels(prompts: Sequence[str], tested: Sequence[str] = ()) -> bool:
    """Whether the rows' prompts are labels. A held-out label could never be answered.

    A test set that has no more than half of the prompts suggests that it asks about new ones.

    >>> names, questions = ["lost card", "refund"], ["Where is my card?", "Can I have a refund?"]
    >>> [are_labels(prompts) for prompts in (names * 5, names * 2, questions * 5, questions * 20)]
    [True, False, False, True]
    >>> are_labels(questions * 20, tested=questions[:1])
    False
    """
    distinct = set(map(fingerprint, prompts))
    answers = len(prompts) / len(distinct)
    asks_new = bool(tested) and 2 * len(distinct & set(map(fingerprint, tested))) <= len(distinct)
    if all(len(text.split()) <= _WORDS and text[-1] not in ".!?\u3002\uff1f" for text in prompts):
        return answers >= (_MANY_ANSWERS if asks_new else _ANSWERS)
    return len(distinct) < _FEW and answers >= _MANY_ANSWERS and not asks_new


def unit(prompt: str, answer: str, labels: bool) -> str:
    """The text that stands for all the pairs that are held out with this one."""
    return f"{prompt}\0{answer}" if labels else prompt
