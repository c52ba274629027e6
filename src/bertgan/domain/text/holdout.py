"""Sentences kept from training: as references, and as real text to set beside the samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from bertgan.domain.noise import Stream
from bertgan.errors import BertganError

#: No trial's seed is used, so that every trial is scored against the same sentences.
HOLDOUT = Stream(0, "holdout")


@dataclass(frozen=True)
class Parts:
    """One corpus, in three parts that share no sentence."""

    training: list[str]
    references: list[str]
    real: list[str]


def hold_out(name: str, sentences: Sequence[str], references: int, real: int) -> Parts:
    """Pick different sentences at random. Their repeats, in any letter case, go nowhere.

    >>> hold_out("mine", ["a", "b", "c", "A", "B", "C"], references=1, real=1)
    Parts(training=['b', 'B'], references=['a'], real=['c'])
    """
    if not references + real:
        return Parts(list(sentences), [], [])
    distinct: dict[str, str] = {}
    for sentence in sentences:
        distinct.setdefault(_key(sentence), sentence)
    if references + real >= len(distinct):
        raise BertganError(
            f"The corpus {name} has {len(distinct)} different sentences, too few to hold out "
            f"{references + real} and train on the rest. Lower data.references or data.real."
        )
    texts = list(distinct.values())
    held = [texts[index] for index in HOLDOUT.permutation(len(texts))[: references + real]]
    return Parts(without(sentences, held), held[:references], held[references:])


def without(sentences: Sequence[str], others: Sequence[str]) -> list[str]:
    """The sentences that are not among the others, whatever their letter case and spaces.

    >>> without(["It rains.", "It snows."], ["it rains ."])
    ['It snows.']
    """
    apart = set(map(_key, others))
    return [sentence for sentence in sentences if _key(sentence) not in apart]


def _key(sentence: str) -> str:
    return "".join(sentence.lower().split())
