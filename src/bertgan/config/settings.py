"""Validated settings.

Those in ``automatic.RULES`` are ``auto`` by default, and their values here only stand in until the
rules have been applied.
"""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from bertgan.domain.layout import FRAME
from bertgan.domain.sampling.methods import METHODS

#: The most steps that training may take, and the most sentences that it may deal beforehand.
MOST_IN_TRAINING = 5_000_000

Count = Annotated[int, Field(ge=1, le=10**9)]
Length = Count | tuple[Count, Count]
Positive = Annotated[float, Field(gt=0)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Order = Annotated[int, Field(ge=1, le=8)]
Name = Annotated[str, Field(min_length=1)]
#: Texts, or pairs of a prompt and an answer.
Rows = tuple[str | tuple[str, str], ...]
if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(METHODS)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataSettings(_Section):
    corpora: Annotated[tuple[Name, ...], Field(min_length=1)] = ("starter",)
    texts: Rows = ()
    test: str = ""
    test_texts: Rows = ()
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
    sentences: bool = False
    references: Annotated[int, Field(ge=0)] = 0
    real: Annotated[int, Field(ge=0)] = 0
    batching: Literal["by-length", "mixed", "bucketed"] = "bucketed"
    whole_words: bool = False
    whole_texts: bool = True
    min_ids: Annotated[int, Field(gt=FRAME)] = FRAME + 1
    max_ids: Annotated[int, Field(gt=FRAME)] = 128

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_ids > self.max_ids:
            raise ValueError("min_ids must not be above max_ids")
        return self


def ranged(others: str = "") -> WrapValidator:
    """Reads ``8-20`` as a range of lengths. ``others`` ends the message for a bad one."""

    def check(length: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(length, str) and re.fullmatch(r"\d+-\d+", length):
            length = length.split("-")
        with suppress(ValidationError):
            length = validate(length)
            if not isinstance(length, tuple) or length[0] <= length[1]:
                return length
        raise ValueError(f"it should be a number from 1 up, or a range such as 8-20{others}")

    return WrapValidator(check)


class SamplingSettings(_Section):
    sampler: MethodName = "sweep"
    count: Count = 64
    length: Annotated[Length | Literal["corpus", "real"], ranged(", or corpus or real")] = "corpus"
    steps: Count = 50
    burn_in_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    top_k: Count = 100
    temperature: Positive = 1.0
    temperatures: Annotated[tuple[Positive, ...], Field(max_length=50)] = ()
    before: bool = True
    special_tokens: bool = False
    spaced: bool = False
    batch_size: Count | Literal["auto"] = "auto"

    def longest(self, data: DataSettings) -> int:
        """The most tokens that a sample can have."""
        if isinstance(self.length, str):
            return data.max_ids - FRAME
        return self.length if isinstance(self.length, int) else self.length[1]


class BaselineSettings(_Section):
    model: Name = "none"


class OptimiserSettings(_Section):
    rate: Annotated[float, Field(ge=0)]
    epsilon: Positive = 1e-8
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    clip: Positive = 1.0


class TrainingSettings(_Section):
    estimator: Literal["thesis", "blind", "mlm", "straight-through", "policy-gradient"] = "mlm"
    fakes: Literal["masks", "refill", "sweep"] = "refill"
    pool_steps: Count = 12
    pool_uses: Count = 4
    minibatch: Annotated[int, Field(ge=0, le=1000)] = 0
    mlm_weight: Annotated[float, Field(ge=0)] = 0.0
    draws: Annotated[int, Field(ge=2, le=1000)] = 4
    kl: Annotated[float, Field(ge=0)] = 0.1
    rewards: Literal["sentences", "tokens"] = "sentences"
    epochs: Annotated[int, Field(ge=0, lt=MOST_IN_TRAINING)] = 10
    batches: Count | Literal["all"] = "all"
    batch_size: Count = 16
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.0
    patience: Annotated[int, Field(ge=0)] = 0
    start_from: str = ""
    top_k: Count = 100
    temperature: Positive = 1.0
    label_noise: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    dropout: bool = True
    precision: Literal["float32", "bfloat16"] = "float32"
    clipping: Literal["twice", "once"] = "once"
    early_epsilon: bool = False
    generator: OptimiserSettings = OptimiserSettings(rate=1e-4)
    discriminator: OptimiserSettings = OptimiserSettings(rate=2e-5)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        batches = 1 if self.batches == "all" else self.batches
        if max(self.epochs, self.batch_size) * batches > MOST_IN_TRAINING:
            raise ValueError(
                f"batches × epochs and batches × batch_size must not be above {MOST_IN_TRAINING:,}"
            )
        return self


class CriticSettings(_Section):
    samples: Annotated[int, Field(ge=0, le=MOST_IN_TRAINING)] = 0
    token_epochs: Annotated[int, Field(ge=0, le=1000)] = 1
    epochs: Annotated[int, Field(ge=1, le=1000)] = 1
    candidates: Annotated[int, Field(ge=1, le=1000)] = 8
    strength: Annotated[float, Field(gt=0, le=1e6)] = 1000.0

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.epochs * self.samples > MOST_IN_TRAINING:
            raise ValueError(f"epochs × samples must not be above {MOST_IN_TRAINING:,}")
        return self


class ValidationSettings(_Section):
    batches: Annotated[int, Field(ge=0)] | Literal["real"] = 4
    count: Count = 32
    steps: Count = 50


class ScoringSettings(_Section):
    judge: Name = "openai-community/gpt2"
    bleu_order: Order | Annotated[tuple[Order, ...], Field(min_length=1)] = 4
    copying: bool = True
    cased: bool = False
    judge_cased: bool = True
    tokens: Literal["space", "punctuation", "characters", "treebank"] = "punctuation"


class OwnSettings(_Section):
    """The names of the caller's own code. It is passed in Python, and never imported by name."""

    plan: str = ""
    sampler: str = ""
    objective: str = ""
    metrics: tuple[str, ...] = ()


class Found(_Section):
    """What a run found in its corpora and its model, from which some settings follow."""

    #: The ids in the longest text, or the most that the model reads.
    longest: Annotated[int, Field(ge=0)] = 0
    #: How many different texts the largest corpus has, or how many prompts that can be held out.
    texts: Annotated[int, Field(ge=0)] = 0
    #: How many pairs of a prompt and an answer all the corpora have.
    pairs: Annotated[int, Field(ge=0)] = 0
    #: The size of the model's hidden states.
    width: Annotated[int, Field(ge=0)] = 0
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


class Config(_Section):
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
    validation: ValidationSettings = ValidationSettings()
    scoring: ScoringSettings = ScoringSettings()
    own: OwnSettings = OwnSettings()
    found: Found = Found()
    #: The keys whose values were worked out. This is no setting, and is not stored.
    automatic: Annotated[tuple[str, ...], Field(exclude=True)] = ()
