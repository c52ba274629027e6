"""Sentences kept from training: as references, and as real text to set beside the samples."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import folded
from bertgan.errors import BertganError

#: No trial's seed is used, so that every trial is scored against the same sentences.
HOLDOUT = Stream(0, "holdout")


@dataclass(frozen=True)
class Parts:
    """One corpus, in three parts that share no sentence."""

    training: list[str]
    references: list[str]
    real: list[str]


def hold_out(
    name: str,
    sentences: Sequence[str],
    references: int,
    real: int,
    seen: Collection[str] = (),
    by_position: bool = False,
) -> Parts:
    """Hold out the sentences with the lowest fingerprints, and drop their repeats.

    The choice does not depend on the corpus's order, so a model that was trained on the same
    sentences before has not seen these. Only if ``by_position`` is it made by row number.
    ``seen`` has the fingerprints of sentences that an earlier run trained on. Those are passed
    over, unless that would leave nothing to hold out.

    >>> hold_out("mine", ["a", "b", "c", "A", "B", "C"], references=1, real=1)
    Parts(training=['a', 'A'], references=['c'], real=['b'])
    """
    if not references + real:
        return Parts(list(sentences), [], [])
    texts = distinct(sentences)
    if references + real >= len(texts):
        raise BertganError(
            f"The corpus {name} has {len(texts)} different sentences, too few to hold out "
            f"{references + real} and train on the rest. Lower data.references or data.real."
        )
    shuffled = [texts[index] for index in HOLDOUT.permutation(len(texts))]
    order = shuffled if by_position else sorted(texts, key=fingerprint)
    fresh = [text for text in order if fingerprint(text) not in seen] if seen else order
    held = (fresh if len(fresh) > 1 else order)[: references + real]
    references = -(-references * len(held) // (references + real))
    return Parts(without(sentences, held), held[:references], held[references:])


def distinct(sentences: Sequence[str]) -> list[str]:
    """The first of each sentence, however it is typed."""
    first: dict[str, str] = {}
    for sentence in sentences:
        first.setdefault(_key(sentence), sentence)
    return list(first.values())


def without(sentences: Sequence[str], others: Sequence[str]) -> list[str]:
    """The sentences that are not among the others, however they are typed.

    >>> without(["It rains.", "It snows."], ["it rains ."])
    ['It snows.']
    """
    apart = set(map(_key, others))
    return [sentence for sentence in sentences if _key(sentence) not in apart]


def fingerprint(sentence: str) -> str:
    """What stands for a sentence, whatever its case, apostrophes, Unicode form and spaces."""
    return hashlib.sha256(_key(sentence).encode()).hexdigest()[:12]


def _key(sentence: str) -> str:
    return "".join(folded(sentence).split())
