"""Checking that a variant keeps its source's label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bertgan.domain.labels import Head, label_scores, one_each
from bertgan.errors import BertganError
from bertgan.ports.text import Floats

# A label may lose this share of its score. If it only just wins, a reader often disagrees.
_SLACK = 0.1


@dataclass(frozen=True)
class Check:
    """A classifier, and the rule that says whether two of its outputs agree."""

    answers: Callable[[list[str]], Sequence[Any]]
    #: A function that compares the classifier's output for the source with that for the variant.
    agree: Callable[[Any, Any], bool]

    @classmethod
    def by(cls, function: Callable[[list[str]], Any]) -> "Check":
        """Wrap a function that gives each text a label, a row of scores, or a number."""

        def answers(texts: list[str]) -> list[Any]:
            if (rows := one_each(found := function(list(texts)), len(texts))) is None:
                raise BertganError(
                    "The check is given a list of texts, and must return a list with a label for "
                    f"each. For {len(texts)} texts it returned {found!r:.200}."
                )
            return list(rows)

        return cls(answers, _same_answer)


def keeps_label(head: Head, source: Floats, variant: Floats) -> bool:
    """Return whether the variant's logits give the source's labels, with about the same scores.

    >>> source = np.array([4.0, 0.0])
    >>> [keeps_label(Head.SINGLE, source, np.array(each)) for each in ([3, -1], [3, 1])]
    [True, False]
    """
    before, after = label_scores(head, source), label_scores(head, variant)
    if head is Head.REGRESSION:
        return bool((abs(after - before) <= _SLACK * np.maximum(1, abs(before))).all())
    had, has = (each == each.max() if head is Head.SINGLE else each > 0 for each in (before, after))
    return bool((had == has).all() and (after >= before - _SLACK * abs(before))[had].all())


def _same_answer(source: Any, variant: Any) -> bool:
    kinds = {source.dtype.kind, variant.dtype.kind}
    if "f" not in kinds or "U" in kinds or source.shape != variant.shape:
        return np.array_equal(source, variant)
    if len(source) > 1:
        return bool(source.argmax() == variant.argmax())
    return keeps_label(Head.REGRESSION, source.astype(float), variant.astype(float))
