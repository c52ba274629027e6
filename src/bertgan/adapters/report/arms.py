"""The arms of a report: the runs or studies that it compares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bertgan.adapters.runs.result import Result
from bertgan.thesis.published import Published

#: The stages that have a column in tables. "selected" holds the trained model's samples as reranked
#: by the critic.
COLUMNS = ("before", "after", "control", "selected", "baseline", "copy", "real")


@dataclass(frozen=True)
class Arm:
    """A run or a study: trials that differ only in their seeds."""

    name: str
    trials: list[Result]
    #: Seeds that were planned or begun, and are not finished.
    missing: list[int]
    #: The settings that differ from the preset or, without one, from the defaults, by dotted key.
    changes: dict[str, Any]
    preset: str = ""
    #: The main temperature. A stage at another has a name such as ``after@0.8``.
    temperature: float = 1.0
    #: The chart titles of the logged values that are specific to this arm's training objective.
    curves: dict[str, str] = field(default_factory=dict)

    @property
    def stages(self) -> list[str]:
        return [stage for stage in COLUMNS if all(stage in each.stages for each in self.trials)]

    @property
    def signatures(self) -> dict[str, str]:
        """The signature of each score. A user's own metric may give a score only sometimes."""
        stages = (each for trial in self.trials for each in trial.stages.values())
        others = {score: text for each in stages for score, text in each.signatures.items()}
        after = self.trials[0].stages["after"].signatures
        return after | {score: text for score, text in others.items() if score not in after}

    def curve(self, model: str) -> dict[float, str]:
        """Map each temperature, in rising order, to its stage of ``before`` or ``after``."""
        parts = {stage: stage.partition("@") for stage in self.trials[0].stages}
        stages = {float(t or self.temperature): s for s, (m, _, t) in parts.items() if m == model}
        return dict(sorted(stages.items()))

    def values(self, stage: str, score: str) -> list[float | None]:
        """Return a score in each trial, or ``None`` where it is undefined or was not given."""
        return [trial.stages[stage].scores.get(score) for trial in self.trials]

    def seeds_without(self, stage: str, score: str) -> list[int]:
        """Return the seeds whose trials do not give this score at this stage."""
        return [trial.seed for trial in self.trials if score not in trial.stages[stage].scores]


def published(arms: Sequence[Arm]) -> Published | None:
    """Return the thesis's published figures if every arm uses the preset ``thesis``."""
    same = all(arm.preset == "thesis" for arm in arms)
    return Published([arm.changes for arm in arms]) if same else None
