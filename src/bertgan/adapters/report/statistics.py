"""Means over trials, and the change from before training to after."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.adapters.report.arms import Arm
from bertgan.domain.evaluation import GROUPS


@dataclass(frozen=True)
class Estimate:
    """A figure, with its SD over trials or its 95% interval where it has one."""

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
    """The mean and sample SD. It is undefined if any value is, so that no trial drops out unseen.

    >>> print(mean([1, 2, 3]))
    2.00 ± 1.00
    """
    if None in values:
        return Estimate(None)
    array = np.array(values, float)
    return Estimate(float(array.mean()), float(array.std(ddof=1)) if len(array) > 1 else None)


def change(arm: Arm, score: str) -> Estimate:
    """After minus before, with Student's interval: paired over seeds, or over one run's samples."""
    pairs = zip(arm.values("before", score), arm.values("after", score), strict=True)
    gap = mean([None if old is None or new is None else new - old for old, new in pairs])
    if gap.value is None:
        return gap
    if gap.sd is not None:
        return _interval(gap.value, gap.sd / np.sqrt(len(arm.trials)), len(arm.trials) - 1)
    [trial] = arm.trials
    errors = [trial.errors.get(stage, {}).get(score) for stage in ("before", "after")]
    if None in errors:
        return gap
    # The two stages' samples are drawn independently.
    error = float(np.linalg.norm(np.array(errors, float)))
    return _interval(gap.value, error, min(GROUPS, trial.stages["after"].count) - 1)


def _interval(value: float, error: float, freedom: int) -> Estimate:
    from scipy.special import stdtrit  # which is slow to import

    half = float(stdtrit(freedom, 0.975) * error)
    return Estimate(value, low=value - half, high=value + half)
