"""What differs between trials: on masked text, on text from left to right, and on pairs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, Found
from bertgan.config.fields import MOST_IN_TRAINING
from bertgan.domain.sampling.sources import Source
from bertgan.domain.text.splits import Split
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Training
from bertgan.errors import BertganError
from bertgan.ports import Metric, Sampler
from bertgan.ports.metric import Scores
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial.inputs import Inputs


@dataclass(frozen=True)
class Stages:
    """What a trial writes and scores. ``Trial`` describes each field."""

    count: int
    source: Callable[[Sampler, float], Source]
    temperatures: Sequence[float]
    metrics: Callable[[], list[Metric]]
    given: Mapping[str, Sequence[str]] = field(default_factory=dict)
    baseline: Callable[[], Source] | None = None
    fit: Callable[[str, Sampler], Scores] | None = None
    untrained: tuple[Callable[[], Sampler], Callable[[Sampler, float], Source]] | None = None
    mask: str = ""


@dataclass(frozen=True)
class Judging:
    """How a discriminator that is trained after the generator learns, and then selects."""

    #: Takes the generator and its stored fakes, and returns the discriminator's training.
    critic: Callable[[Sampler, Sequence[str]], Critic]
    #: Gives the generator's texts, as selected by the discriminator that the run has saved.
    selected: Callable[[Sampler], Source]
    #: How many fakes are stored for it.
    fakes: int = 0


def limited(config: Config, split: Split) -> Split:
    """Return the batches, unless training on them would take too many steps."""
    epochs = config.training.epochs + config.critic.token_epochs * bool(config.critic.samples)
    if epochs * len(split.training) > MOST_IN_TRAINING:
        raise BertganError(
            f"The steps of training must not be above {MOST_IN_TRAINING:,}, and these are "
            f"{epochs:,} epochs of {len(split.training):,} batches. Lower training.epochs."
        )
    return split


class Task(ABC):
    """One kind of trial, on some inputs. Its methods load no weights unless they say so."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.config, self.model = inputs, inputs.config, inputs.model
        self.data = inputs.data()

    @abstractmethod
    def found(self) -> Found:
        """Return the facts about this kind of data from which automatic settings follow."""

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """Return how many rows were kept, dropped, trained on and held out."""

    @abstractmethod
    def folder(self, path: Path) -> RunFolder:
        """Return the run's folder, which saves with each model what this task needs beside it."""

    @abstractmethod
    def stages(self, own: OwnCode, run: RunFolder, progress: Progress) -> Stages:
        """Return what to write and score. Settings that cannot work are refused here."""

    @abstractmethod
    def training(self, own: OwnCode) -> Training:
        """Load the untrained models, and return them with everything that trains them."""

    @abstractmethod
    def judging(self, own: OwnCode, run: RunFolder) -> Judging:
        """Return what the setting ``critic.samples`` asks for."""

    def models(self) -> dict[str, Any]:
        """Return any other models that the settings name, by role."""
        return {}

    def prompts(self) -> dict[str, list[str]]:
        """Return the prompts whose answers are the samples, each with its references."""
        return {}

    def load_sampler(self, generator: Path) -> Sampler:
        """Load the generator that the run has saved."""
        return self.model.backend.sampler(generator)

    def sampled_tokens(self, stages: int) -> float:
        """Estimate how many tokens go through the model in sampling. Few count as 0."""
        return 0
