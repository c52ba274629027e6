"""Small formulas for a classifier's logits."""

import numpy as np

from bertgan.ports import Floats


def sigmoid(logits: Floats) -> Floats:
    """σ(x), without overflow."""
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


def cross_entropy(logits: Floats, label: float) -> float:
    """Mean binary cross-entropy against a soft label.

    >>> round(cross_entropy(np.zeros(3), 0.9), 4)
    0.6931
    """
    return float(np.mean(np.logaddexp(0, logits) - label * logits))


def accuracy(real: Floats, fake: Floats) -> float:
    """The share of sentences on the right side of 0."""
    return float(np.mean(np.concatenate([real > 0, fake <= 0])))


def auc(real: Floats, fake: Floats) -> float:
    """The chance that a real sentence outscores a fake one, a tie counting half.

    >>> auc(np.array([1.0, 3.0]), np.array([0.0, 1.0]))
    0.875
    """
    return float(np.mean(np.sign(real[:, None] - fake)) + 1) / 2
