"""Holding sentences out of training, as references and as real text to score like samples."""

import hashlib
from collections.abc import Collection, Sequence

from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import folded
from bertgan.errors import BertganError

#: The seed is fixed, so that every trial is scored against the same sentences.
HOLDOUT = Stream(0, "holdout")


def hold_out(
    name: str,
    marks: Sequence[str],
    references: int,
    real: int,
    seen: Collection[str] = (),
    by_position: bool = False,
) -> tuple[list[str], list[str]]:
    """Choose the references and the real texts among ``marks``, a corpus's distinct fingerprints.

    The lowest fingerprints are chosen. So the choice does not depend on the corpus's order, and a
    model that was trained on the same corpus before has not seen them. If ``by_position``, the
    choice is by row number instead. The fingerprints that an earlier run has ``seen`` are skipped,
    unless that would leave nothing to hold out.

    >>> hold_out("mine", ["d", "b", "a", "c"], references=1, real=1, seen={"b"})
    (['a'], ['c'])
    """
    if not references + real:
        return [], []
    if references + real >= len(marks):
        raise BertganError(
            f"The corpus {name} has {len(marks)} different sentences, too few to hold out "
            f"{references + real} and train on the rest. Lower data.references or data.real."
        )
    order = [marks[n] for n in HOLDOUT.permutation(len(marks))] if by_position else sorted(marks)
    fresh = [mark for mark in order if mark not in seen]
    held = (fresh if len(fresh) > 1 else order)[: references + real]
    references = -(-references * len(held) // (references + real))
    return held[:references], held[references:]


def fingerprint(sentence: str) -> str:
    """Return a short hash of a sentence that ignores case, apostrophes, Unicode form and spaces."""
    return hashlib.sha256(_key(sentence).encode()).hexdigest()[:12]


def _key(sentence: str) -> str:
    return "".join(folded(sentence).split())
