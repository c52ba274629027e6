"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

from bertgan.ports import Evaluation

STAGES = ("before", "after", "baseline")


@dataclass(frozen=True)
class Outcome:
    """One finished trial."""

    seed: int
    stages: dict[str, Evaluation]
    #: By stage and score, the standard error over samples.
    errors: dict[str, dict[str, float]]
    samples: dict[str, list[str]]
    training: list[dict[str, Any]]


@dataclass(frozen=True)
class Arm:
    """A run or a study: trials that differ only in their seeds."""

    name: str
    trials: list[Outcome]
    #: Seeds that were planned or begun, and are not finished.
    missing: list[int]
    #: The settings that are not the thesis's, under dotted keys.
    changes: dict[str, Any]

    @property
    def stages(self) -> list[str]:
        return [stage for stage in STAGES if stage in self.trials[0].stages]

    @property
    def signatures(self) -> dict[str, str]:
        """By score. They are the same in every trial and stage."""
        return self.trials[0].stages["after"].signatures

    def values(self, stage: str, score: str) -> list[float | None]:
        """A score in each trial."""
        return [trial.stages[stage].scores[score] for trial in self.trials]
