"""Validated settings.

Each section has the settings that every trial reads, and inherits those that belong to one method.
The settings in ``automatic.RULES`` are ``auto`` by default, and their values here only stand in
until the rules have been applied.
"""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bertgan.config import methods
from bertgan.config.fields import MOST_IN_TRAINING, Count, Listed, Name, Section
from bertgan.config.methods import BaselineSettings, OptimiserSettings
from bertgan.domain.layout import FRAME


class DataSettings(methods.Sentences):
    corpora: Annotated[tuple[Name, ...], Field(min_length=1)] = ("starter",)
    texts: Listed = ()
    test: str = ""
    test_texts: Listed = ()
    column: Annotated[str, Field(coerce_numbers_to_str=True)] = ""
    prompt_column: Annotated[str, Field(coerce_numbers_to_str=True)] = ""
    encoding: Name = "utf-8"
    format: Literal[
        "auto",
        "lines",
        "parquet",
        "csv",
        "tsv",
        "jsonl",
        "json",
        "tsv-unquoted",
        "csv-no-header",
        "tsv-no-header",
        "tsv-unquoted-no-header",
    ] = "auto"
    references: Annotated[int, Field(ge=0)] = 0
    real: Annotated[int, Field(ge=0)] = 0


class SamplingSettings(methods.TopK, methods.Samples, methods.NamedSampler):
    batch_size: Count | Literal["auto"] = "auto"

    def longest(self, data: DataSettings) -> int:
        """Return the most tokens that a sample can have."""
        if isinstance(self.length, str):
            return data.max_ids - FRAME
        return self.length if isinstance(self.length, int) else self.length[1]


class TrainingSettings(
    methods.AnyDiscriminator,
    methods.Adversary,
    methods.PolicyGradient,
    methods.GumbelSoftmax,
    methods.Pool,
    methods.Fakes,
    methods.EarlyStopping,
    methods.BuiltInObjective,
    methods.TextOrder,
):
    epochs: Annotated[int, Field(ge=0, lt=MOST_IN_TRAINING)] = 10
    batches: Count | Literal["all"] = "all"
    batch_size: Count = 16
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.0
    start_from: str = ""
    dropout: bool = True
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    early_epsilon: bool = False
    generator: OptimiserSettings = OptimiserSettings(rate=1e-4)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        batches = 1 if self.batches == "all" else self.batches
        if max(self.epochs, self.batch_size) * batches > MOST_IN_TRAINING:
            raise ValueError(
                f"batches × epochs and batches × batch_size must not be above {MOST_IN_TRAINING:,}"
            )
        return self


class CriticSettings(methods.TokenCritic, methods.Critic, methods.CriticModel):
    samples: Annotated[int, Field(ge=0, le=MOST_IN_TRAINING)] = 0

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.epochs * self.samples > MOST_IN_TRAINING:
            raise ValueError(f"epochs × samples must not be above {MOST_IN_TRAINING:,}")
        return self


class GanSettings(methods.UnansweredPrompts):
    enabled: bool = False


class ValidationSettings(methods.AdversaryValidation, methods.HeldOutBatches):
    pass


class ScoringSettings(methods.TextScores):
    cased: bool = False


class OwnSettings(Section):
    """The names of the caller's own code. It is passed in Python, and never imported by name."""

    plan: str = ""
    sampler: str = ""
    objective: str = ""
    metrics: tuple[str, ...] = ()


class Found(Section):
    """What a run found in its corpora and its model, from which some settings follow."""

    #: The number of ids in the longest text, up to the most that the model reads.
    longest: Annotated[int, Field(ge=0)] = 0
    #: How many different texts the largest corpus has, or how many prompts that can be held out.
    texts: Annotated[int, Field(ge=0)] = 0
    #: How many pairs of a prompt and an answer all the corpora have.
    pairs: Annotated[int, Field(ge=0)] = 0
    #: The size of the model's hidden states.
    width: Annotated[int, Field(ge=0)] = 0
    #: The kind of model. ``bert`` is any family that both backends run with their own code.
    architecture: Literal["bert", "masked", "causal", "t5", "encoder-decoder"] = "masked"
    #: Whether a run has already trained the model to write this kind of text from left to right.
    fine_tuned: bool = False
    #: Whether most texts are written without spaces.
    unspaced: bool = False
    #: Whether there are reference answers in which letter case counts.
    cased: bool = False
    #: Whether rows are held out by their position, as in runs before format 3, and not their text.
    by_position: bool = False


def _device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise ValueError("it should be auto, cpu, cuda or cuda:N")
    return name


class Config(Section):
    """Every setting of a trial."""

    preset: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 9
    backend: Name = "torch"
    device: Annotated[str, AfterValidator(_device)] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    model: Name = "google-bert/bert-base-uncased"
    data: DataSettings = DataSettings()
    sampling: SamplingSettings = SamplingSettings()
    baseline: BaselineSettings = BaselineSettings()
    training: TrainingSettings = TrainingSettings()
    critic: CriticSettings = CriticSettings()
    gan: GanSettings = GanSettings()
    validation: ValidationSettings = ValidationSettings()
    scoring: ScoringSettings = ScoringSettings()
    own: OwnSettings = OwnSettings()
    found: Found = Found()
    #: The keys whose values were worked out. This is no setting, and is not stored.
    automatic: Annotated[tuple[str, ...], Field(exclude=True)] = ()
