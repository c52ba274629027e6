"""What steers: a function from samples to the logarithms of their weights.

With ``p`` the distribution of unsteered samples, steering aims at ``p(x) · exp(score(x))``.
"""

from collections.abc import Callable, Sequence

import numpy as np

from bertgan.ports import Floats

#: From rows of ids, with their start and end tokens, and each row's ``numbers``.
Scorer = Callable[[Sequence[Sequence[int]], Sequence[Sequence[int]]], Floats]


def log_odds(logits: Floats, label: int) -> Floats:
    """Of one label against all the others, from ``[texts, labels]``.

    For a discriminator this estimates log(real density / generator's density).

    >>> log_odds(np.log([[1, 6, 2]]), 1).round(3).tolist()
    [0.693]
    """
    odds: Floats = logits[:, label] - np.logaddexp.reduce(np.delete(logits, label, 1), 1)
    return odds
