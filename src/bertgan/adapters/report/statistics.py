"""Means over trials, and the change from before training to after."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.adapters.report.arms import Arm
from bertgan.domain.evaluation import GROUPS


@dataclass(frozen=True)
class Estimate:
    """A value, with its standard deviation over trials or its 95% confidence interval, if any."""

    value: float | None
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    decimals: int = 2

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        if self.low is not None:
            text = f"{self.value:+.2f} [{self.low:+.2f}, {self.high:+.2f}]"
        else:
            figures = (each for each in (self.value, self.sd) if each is not None)
            text = " ± ".join(f"{each:.{self.decimals}f}" for each in figures)
        return text.replace("-", "−")


def mean(values: Sequence[float | None]) -> Estimate:
    """Return the mean and the sample standard deviation.

    The mean is undefined if any value is ``None``, so that no trial is silently dropped.

    >>> print(mean([1, 2, 3]))
    2.00 ± 1.00
    """
    if None in values:
        return Estimate(None)
    array = np.array(values, float)
    return Estimate(float(array.mean()), float(array.std(ddof=1)) if len(array) > 1 else None)


def change(arm: Arm, score: str) -> Estimate:
    """Return a score after training minus the score before, with a 95% Student's t interval.

    With several trials the interval is paired over seeds. With one, it comes from the standard
    errors over that trial's samples.
    """
    pairs = zip(arm.values("before", score), arm.values("after", score), strict=True)
    gaps = [None if old is None or new is None else new - old for old, new in pairs]
    if (difference := mean(gaps)).value is None or len(gaps) > 1:
        return over_seeds(gaps)
    [trial] = arm.trials
    errors = [trial.errors.get(stage, {}).get(score) for stage in ("before", "after")]
    if None in errors:
        return difference
    # The two stages' samples are drawn independently.
    error = float(np.linalg.norm(np.array(errors, float)))
    return with_interval(difference.value, error, min(GROUPS, trial.stages["after"].count) - 1)


def over_seeds(values: Sequence[float | None]) -> Estimate:
    """Return the mean of two or more values, with a 95% Student's t interval."""
    if (found := mean(values)).value is None or found.sd is None:
        return found
    return with_interval(found.value, found.sd / np.sqrt(len(values)), len(values) - 1)


def with_interval(value: float, error: float, degrees_of_freedom: int) -> Estimate:
    from scipy.special import stdtrit  # slow to import

    half = float(stdtrit(degrees_of_freedom, 0.975) * error)
    return Estimate(value, low=value - half, high=value + half)
