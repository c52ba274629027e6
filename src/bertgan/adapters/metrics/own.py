"""A user's own metric, with checks on what it returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bertgan.errors import BertganError
from bertgan.ports import Metric
from bertgan.ports.metric import Scores


@dataclass(frozen=True)
class OwnMetric:
    """Wraps a user's metric. Values become floats, and the default signature is its class name."""

    metric: Metric

    def __post_init__(self) -> None:
        if isinstance(self.metric, type) or not callable(getattr(self.metric, "measure", None)):
            raise BertganError(
                f"{self.metric!r} is not a metric. Give an object with a method measure(samples)."
            )

    @property
    def name(self) -> str:
        return type(self.metric).__name__

    def measure(self, samples: Sequence[str]) -> Scores:
        found: object = self.metric.measure(list(samples))
        if not isinstance(found, Scores):
            raise BertganError(f"{self.name}.measure must return Scores({{name: value}}).")
        return Scores(
            {name: _finite_or_none(value) for name, value in found.values.items()},
            dict.fromkeys(found.values, f"metric:{self.name}") | found.signatures,
            found.warnings,
            found.errors and {name: float(error) for name, error in found.errors.items()},
        )


def _finite_or_none(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
