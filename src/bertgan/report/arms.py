"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

from bertgan.ports import Evaluation

#: The thesis's stages.
STAGES = ("before", "after", "baseline")
#: Those that have a column in tables.
COLUMNS = (*STAGES, "real")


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
    #: That of ``before`` and ``after``. Stages at others are named as in ``after@0.8``.
    temperature: float = 1.0

    @property
    def stages(self) -> list[str]:
        return [stage for stage in COLUMNS if stage in self.trials[0].stages]

    @property
    def signatures(self) -> dict[str, str]:
        """By score. They are the same in every trial and stage."""
        return self.trials[0].stages["after"].signatures

    def curve(self, model: str) -> dict[float, str]:
        """The stages of ``before`` or ``after``, by rising temperature."""
        parts = {stage: stage.partition("@") for stage in self.trials[0].stages}
        stages = {float(t or self.temperature): s for s, (m, _, t) in parts.items() if m == model}
        return dict(sorted(stages.items()))

    def values(self, stage: str, score: str) -> list[float | None]:
        """A score in each trial."""
        return [trial.stages[stage].scores[score] for trial in self.trials]
