"""Holding sentences out of training, as references and as real text to score like samples."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import folded
from bertgan.errors import BertganError

#: The seed is fixed, so that every trial is scored against the same sentences.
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
    """Hold out the sentences with the lowest hashes, and drop their duplicates from training.

    The choice does not depend on the corpus's order, so a model that was trained on the same
    sentences before has not seen these. With ``by_position``, it is made by row number instead.
    ``seen`` has the fingerprints of sentences that an earlier run trained on. Those are skipped,
    unless that would leave nothing to hold out.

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
    unseen = [text for text in order if fingerprint(text) not in seen] if seen else order
    held = (unseen if len(unseen) > 1 else order)[: references + real]
    references = -(-references * len(held) // (references + real))
    return Parts(without(sentences, held), held[:references], held[references:])


def distinct(sentences: Sequence[str]) -> list[str]:
    """Remove duplicate sentences, ignoring case, apostrophes, Unicode form and spaces."""
    first: dict[str, str] = {}
    for sentence in sentences:
        first.setdefault(_key(sentence), sentence)
    return list(first.values())


def without(sentences: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return the sentences that are not in ``others``, compared as in :func:`distinct`.

    >>> without(["It rains.", "It snows."], ["it rains ."])
    ['It snows.']
    """
    excluded = set(map(_key, others))
    return [sentence for sentence in sentences if _key(sentence) not in excluded]


def fingerprint(sentence: str) -> str:
    """Return a short hash of a sentence that ignores case, apostrophes, Unicode form and spaces."""
    return hashlib.sha256(_key(sentence).encode()).hexdigest()[:12]


def _key(sentence: str) -> str:
    return "".join(folded(sentence).split())
