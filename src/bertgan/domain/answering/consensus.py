"""How typical an answer is of those that the model would draw (Kumar and Byrne, 2004)."""

from collections import Counter
from collections.abc import Sequence

from bertgan.domain.template import Ids

#: The weight of consensus in an answer's score, beside the discriminator's log-probabilities.
CONSENSUS = 6.0
_ORDERS = (1, 2, 3, 4)
# An n-gram counts by the chance that it is in any of this many draws, as in BLEU's references.
_REFERENCES = 8
# Recall counts this much beside precision. With more, answers grow wordy.
_BETA = 0.5


def agreement(answers: Sequence[Ids], draws: Sequence[Ids]) -> list[float]:
    """For each answer, the share of its n-grams that the draws have too, from 0 to 1.

    >>> agreement([[1, 2], [1, 1], [7]], draws=[[1, 2, 3]])
    [1.0, 0.3333333333333333, 0.0]
    """
    counts = Counter(gram for draw in draws for gram in _grams(draw))
    chances = {gram: 1 - (1 - n / len(draws)) ** _REFERENCES for gram, n in counts.items()}
    return [
        sum(chances.get(gram, 0) for gram in each) / max(1, len(each))
        for each in map(_grams, answers)
    ]


def typicality(answers: Sequence[Ids], references: Sequence[Ids]) -> list[float]:
    """Return how much each answer is like the references.

    That is an F-score. Precision is the share of its n-grams that any of them has, and recall the
    share of the nearest one's that it has. Recall keeps an answer from leaving things out.

    >>> [round(x, 2) for x in typicality([[1, 2], [1], [7]], references=[[1, 2]])]
    [1.0, 0.71, 0.0]
    """
    own, real = ([set(_grams(ids)) for ids in texts] for texts in (answers, references))
    found, anywhere = [], set().union(*real)
    for grams in own:
        precision = len(grams & anywhere) / max(1, len(grams))
        recall = max(len(grams & other) / max(1, len(other)) for other in real)
        found.append((1 + _BETA**2) * precision * recall / (_BETA**2 * precision + recall or 1))
    return found


def _grams(ids: Ids) -> list[tuple[tuple[int, ...], int]]:
    """Each n-gram with its number of repeats so far, so that a repeat needs its own match."""
    grams = Counter(tuple(ids[at : at + n]) for n in _ORDERS for at in range(len(ids) - n + 1))
    return [(gram, repeat) for gram, count in grams.items() for repeat in range(count)]
