"""Turning a classifier's logits, or the output of a user's function, into scores for texts."""

from collections.abc import Mapping, Set
from enum import Enum
from typing import Any

import numpy as np

from bertgan.ports.text import Floats


class Head(Enum):
    """How a classifier's logits are read. The values are transformers' problem types."""

    #: The logits go through a softmax, and a text has exactly one label.
    SINGLE = "single_label_classification"
    #: Each logit goes through a sigmoid, and a text has any number of labels.
    MULTIPLE = "multi_label_classification"
    #: Each output is a predicted value.
    REGRESSION = "regression"

    @classmethod
    def of(cls, problem_type: str | None, labels: int) -> "Head":
        """Return the type of a head with this ``problem_type`` and this number of labels.

        As in transformers, a single output is a regression unless the problem is multi-label.
        """
        named = next((head for head in cls if head.value == problem_type), cls.SINGLE)
        return cls.REGRESSION if labels == 1 and named is cls.SINGLE else named


def label_scores(head: Head, logits: Floats) -> Floats:
    """Return each label's log-odds, or its regression value. Both arrays are ``[..., labels]``.

    A discriminator's single logit estimates log(real density / generator's density).

    >>> label_scores(Head.SINGLE, np.log([1, 6, 2])).round(3).tolist()
    [-2.079, 0.693, -1.253]
    >>> label_scores(Head.MULTIPLE, np.array([4, 6, -5])).tolist()
    [4, 6, -5]
    """
    if head is not Head.SINGLE:
        return logits
    top = np.arange(logits.shape[-1]) == logits.argmax(-1)[..., None]
    total = np.logaddexp.reduce(logits, -1, keepdims=True)
    others = np.where(top, -np.inf, logits)
    # For the top label, the other labels are summed directly. Subtracting its probability from the
    # total would leave only rounding error.
    rest = np.logaddexp.reduce(others, -1, keepdims=True)
    odds: Floats = logits - np.where(top, rest, total + np.log1p(-np.exp(others - total)))
    return odds


def one_each(found: Any, count: int) -> Any:
    """Convert a user's function's result for ``count`` texts to an array with a row per text.

    Return ``None`` unless the result is an ordered collection of numbers or strings, one per text.

    >>> one_each((0.5, 2), 2).tolist(), one_each({0: 0.5, 1: 2}, 2)
    ([[0.5], [2.0]], None)
    """
    try:
        # A tensor may be on a GPU, or have a gradient.
        rows = np.array([each.tolist() if hasattr(each, "tolist") else each for each in found])
    except (TypeError, ValueError):
        return None
    unordered = isinstance(found, Mapping | Set | str | bytes) or hasattr(found, "columns")
    if unordered or len(rows) != count or rows.dtype == object:
        return None
    return rows.reshape(count, -1)
