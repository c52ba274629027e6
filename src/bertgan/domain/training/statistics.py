"""Small formulas for a classifier's logits."""

from typing import Any

import numpy as np

from bertgan.ports.text import Floats


def sigmoid(logits: Floats) -> Floats:
    """Return σ(x), without overflow."""
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


def softmax(logits: Floats) -> Floats:
    """Return the softmax over the last axis."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(-1, keepdims=True)
    return probabilities


def cross_entropies(logits: Any, label: Any, xp: Any = np) -> Any:
    """Return each logit's binary cross-entropy against a soft label, in array library ``xp``."""
    return xp.logaddexp(xp.zeros_like(logits), logits) - label * logits


def cross_entropy(logits: Floats, label: float) -> float:
    """Return the logits' mean binary cross-entropy against a soft label.

    >>> round(cross_entropy(np.zeros(3), 0.9), 4)
    0.6931
    """
    return float(np.mean(cross_entropies(logits, label)))


def accuracy(real: Floats, fake: Floats) -> float:
    """Return the fraction of logits that are right: above 0 if real, and at most 0 if fake."""
    return float(np.mean(np.concatenate([real > 0, fake <= 0])))


def auc(real: Floats, fake: Floats) -> float:
    """Return the ROC AUC: ``P(real logit > fake logit) + P(tie) / 2``.

    >>> auc(np.array([1.0, 3.0]), np.array([0.0, 1.0]))
    0.875
    """
    return float(np.mean(np.sign(real[:, None] - fake)) + 1) / 2


def calibration_error(real: Floats, fake: Floats) -> float:
    """Return the expected calibration error (Naeini et al., 2015), with ten bins.

    It is the mean gap between a bin's predicted probability of "real" and its true share of real
    sentences.

    >>> round(calibration_error(np.log([3, 3]), np.log([3, 3])), 2)  # says 3 to 1, but it is even
    0.25
    """
    chances = sigmoid(np.concatenate([real, fake]))
    gaps = chances - (np.arange(len(chances)) < len(real))
    return float(
        np.abs(np.bincount(np.minimum(9, 10 * chances).astype(int), gaps)).sum() / len(gaps)
    )
