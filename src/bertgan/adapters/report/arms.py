"""What a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bertgan.adapters.runs.result import Result
from bertgan.thesis.published import Published

#: The stages that have a column in tables. A critic picks "selected" from the trained model's text.
COLUMNS = ("before", "after", "selected", "baseline", "copy", "real")


@dataclass(frozen=True)
class Arm:
    """A run or a study: trials that differ only in their seeds."""

    name: str
    trials: list[Result]
    #: Seeds that were planned or begun, and are not finished.
    missing: list[int]
    #: The settings that are not its preset's, or else the defaults, under dotted keys.
    changes: dict[str, Any]
    preset: str = ""
    #: The main temperature. A stage at another has a name such as ``after@0.8``.
    temperature: float = 1.0
    #: The titles of the figures in its log that only its objective calls for.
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
        """The stages of ``before`` or ``after``, by rising temperature."""
        parts = {stage: stage.partition("@") for stage in self.trials[0].stages}
        stages = {float(t or self.temperature): s for s, (m, _, t) in parts.items() if m == model}
        return dict(sorted(stages.items()))

    def values(self, stage: str, score: str) -> list[float | None]:
        """A score in each trial, or ``None`` where it is undefined or was not given."""
        return [trial.stages[stage].scores.get(score) for trial in self.trials]

    def lacking(self, stage: str, score: str) -> list[int]:
        """The seeds whose trials do not give this score at this stage."""
        return [trial.seed for trial in self.trials if score not in trial.stages[stage].scores]


def published(arms: Sequence[Arm]) -> Published | None:
    """The figures of the paper whose experiment all these arms repeat, if there is one."""
    same = all(arm.preset == "thesis" for arm in arms)
    return Published([arm.changes for arm in arms]) if same else None
