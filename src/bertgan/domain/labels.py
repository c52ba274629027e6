"""What a classifier's logits, or a user's function, say of some texts."""

from collections.abc import Mapping, Set
from enum import Enum
from typing import Any

import numpy as np

from bertgan.ports import Floats


class Head(Enum):
    """How a classifier's logits are read. The values are transformers' problem types."""

    #: A softmax: a text has exactly one label.
    SINGLE = "single_label_classification"
    #: A sigmoid each: a text has any number of labels.
    MULTIPLE = "multi_label_classification"
    #: Each is a quantity.
    REGRESSION = "regression"

    @classmethod
    def of(cls, problem_type: str | None, labels: int) -> "Head":
        """As in transformers, a lone output is a quantity unless its problem is multi-label."""
        named = next((head for head in cls if head.value == problem_type), cls.SINGLE)
        return cls.REGRESSION if labels == 1 and named is cls.SINGLE else named


def label_scores(head: Head, logits: Floats) -> Floats:
    """Each label's log-odds, or its quantity. Both arrays are ``[..., labels]``.

    A discriminator's lone logit estimates log(real density / generator's density).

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
    # Taken from the total, a likely label would leave only rounding error.
    rest = np.logaddexp.reduce(others, -1, keepdims=True)
    odds: Floats = logits - np.where(top, rest, total + np.log1p(-np.exp(others - total)))
    return odds


def one_each(found: Any, count: int) -> Any:
    """What a user's function returned for ``count`` texts, as an array with a row for each.

    It is ``None`` for anything but numbers or strings in the texts' order.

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
