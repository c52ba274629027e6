"""Small formulas for a classifier's logits."""

from typing import Any

import numpy as np

from bertgan.ports.text import Floats


def sigmoid(logits: Floats) -> Floats:
    """σ(x), without overflow."""
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


def softmax(logits: Floats) -> Floats:
    """Over the last axis."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(-1, keepdims=True)
    return probabilities


def cross_entropies(logits: Any, label: Any, xp: Any = np) -> Any:
    """Each logit's binary cross-entropy against a soft label, in the array library ``xp``."""
    return xp.logaddexp(xp.zeros_like(logits), logits) - label * logits


def cross_entropy(logits: Floats, label: float) -> float:
    """Their mean.

    >>> round(cross_entropy(np.zeros(3), 0.9), 4)
    0.6931
    """
    return float(np.mean(cross_entropies(logits, label)))


def accuracy(real: Floats, fake: Floats) -> float:
    """The share of sentences on the right side of 0."""
    return float(np.mean(np.concatenate([real > 0, fake <= 0])))


def auc(real: Floats, fake: Floats) -> float:
    """The chance that a real sentence outscores a fake one, a tie counting half.

    >>> auc(np.array([1.0, 3.0]), np.array([0.0, 1.0]))
    0.875
    """
    return float(np.mean(np.sign(real[:, None] - fake)) + 1) / 2


def calibration_error(real: Floats, fake: Floats) -> float:
    """The mean gap between the stated chance of "real" and the true share, in ten bins.

    This is the expected calibration error of Naeini et al. (2015).

    >>> round(calibration_error(np.log([3, 3]), np.log([3, 3])), 2)  # says 3 to 1, but it is even
    0.25
    """
    chances = sigmoid(np.concatenate([real, fake]))
    gaps = chances - (np.arange(len(chances)) < len(real))
    return float(
        np.abs(np.bincount(np.minimum(9, 10 * chances).astype(int), gaps)).sum() / len(gaps)
    )
