"""Validating the user's own metrics, plan, sampler and objective, and recording their names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from bertgan.adapters.metrics.own import OwnMetric
from bertgan.domain.sampling.own import OwnOrder, OwnPlan
from bertgan.domain.sampling.plans import Planned
from bertgan.domain.sampling.state import Method
from bertgan.domain.training.own import UserObjective
from bertgan.errors import BertganError
from bertgan.ports import Metric
from bertgan.ports.generator import Resumable

_RESUMING = ("state", "restore")


@dataclass(frozen=True)
class OwnCode:
    """The objects that a user passed in Python, to replace or add to the built-in ones."""

    metrics: Iterable[Metric] = ()
    plan: OwnPlan | None = None
    sampler: Method | None = None
    objective: UserObjective | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.metrics, Iterable) or not (self.plan is None or callable(self.plan)):
            raise BertganError("metrics must be a list of metrics, and plan a function.")
        object.__setattr__(self, "metrics", tuple(self.metrics))
        if self.plan and self.sampler:
            raise BertganError("Give a plan or a sampler, not both.")
        _require_step(self.sampler, "a sampler", "state, models", "sampling.sampler")
        _require_step(self.objective, "an objective", "generator, real, step", "training.estimator")
        if len({callable(getattr(self.objective, name, None)) for name in _RESUMING}) > 1:
            raise BertganError(
                f"{type(self.objective).__name__} has only one of state() and restore(state). "
                "Give it both, so that a stopped run can go on, or neither."
            )

    @property
    def resumable(self) -> Resumable | None:
        """The objective, if it has a state to save in snapshots."""
        saves = callable(getattr(self.objective, "state", None))
        return cast(Resumable, self.objective) if saves else None

    @property
    def method(self) -> Method | None:
        return Planned(OwnOrder(self.plan)) if self.plan else self.sampler

    def names(self) -> dict[str, Any]:
        """Return the ``own.*`` settings, which name the user's classes and functions."""
        plan: str = getattr(self.plan, "__name__", type(self.plan).__name__)
        names = {
            "own.plan": self.plan and plan,
            "own.sampler": self.sampler and type(self.sampler).__name__,
            "own.objective": self.objective and type(self.objective).__name__,
            "own.metrics": [OwnMetric(metric).name for metric in self.metrics],
        }
        return {key: name for key, name in names.items() if name}


def _require_step(own: object, role: str, arguments: str, setting: str) -> None:
    if own is not None and (isinstance(own, type) or not callable(getattr(own, "step", None))):
        raise BertganError(
            f"{own!r:.80} is not {role} of your own. Give an object with a method "
            f"step({arguments}), or name a built-in one in {setting}."
        )
