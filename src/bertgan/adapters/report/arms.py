"""What a report is made from."""

from dataclasses import dataclass, field
from typing import Any

from bertgan.ports import Evaluation

#: The model before training, the model after it, and the left-to-right model for comparison.
STAGES = ("before", "after", "baseline")
#: The stages that have a column in tables. A critic picks "selected" from the trained model's text.
COLUMNS = ("before", "after", "selected", "baseline", "real")


@dataclass(frozen=True)
class Outcome:
    """One finished trial."""

    seed: int
    stages: dict[str, Evaluation]
    #: By stage and score, the standard error over samples.
    errors: dict[str, dict[str, float]]
    samples: dict[str, list[str]]
    training: list[dict[str, Any]]
    critic: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Arm:
    """A run or a study: trials that differ only in their seeds."""

    name: str
    trials: list[Outcome]
    #: Seeds that were planned or begun, and are not finished.
    missing: list[int]
    #: The settings that are not the thesis's, under dotted keys.
    changes: dict[str, Any]
    #: The main temperature. A stage at another has a name such as ``after@0.8``.
    temperature: float = 1.0
    #: The name of its preset, if it has one, and the settings that are not that preset's.
    preset: str = ""
    departures: dict[str, Any] = field(default_factory=dict)

    @property
    def stages(self) -> list[str]:
        return [stage for stage in COLUMNS if stage in self.trials[0].stages]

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
