"""Validated settings.

The defaults are the thesis's, so a stored configuration keeps its meaning when a setting is added
or a preset is retuned.
"""

import difflib
import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from bertgan.domain.plans import ORDERS
from bertgan.errors import BertganError

PRESETS = ("tiny", "quick", "thesis", "finetune", "recommended")
_MOST_IN_TRAINING = 5_000_000

Count = Annotated[int, Field(ge=1, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Name = Annotated[str, Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(_Section):
    corpora: Annotated[tuple[Name, ...], Field(min_length=1)] = ("wiki103", "tbc")
    texts: tuple[str, ...] = ()
    column: str = ""
    encoding: Name = "utf-8"
    format: Literal["auto", "lines", "csv", "tsv", "jsonl"] = "auto"
    sentences: bool = False
    references: Annotated[int, Field(ge=0)] = 0
    real: Annotated[int, Field(ge=0)] = 0
    batching: Literal["by-length", "mixed", "bucketed"] = "by-length"
    whole_words: bool = True
    min_ids: Annotated[int, Field(ge=3)] = 11
    max_ids: Annotated[int, Field(ge=3)] = 42

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_ids > self.max_ids:
            raise ValueError("min_ids must not be above max_ids")
        return self


class Sampling(_Section):
    sampler: Literal["gibbs", "sweep", "left-to-right", "all-at-once"] = "gibbs"
    count: Count = 1000
    length: Count | tuple[Count, Count] | Literal["corpus", "real"] = 40
    steps: Count = 500
    burn_in_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    top_k: Count = 100
    temperature: Positive = 1.0
    temperatures: Annotated[tuple[Positive, ...], Field(max_length=50)] = ()
    before: bool = True
    special_tokens: bool = True
    batch_size: Count | Literal["auto"] = "auto"

    @field_validator("length", mode="wrap")
    @classmethod
    def _lengths(cls, length: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(length, str) and re.fullmatch(r"\d+-\d+", length):
            length = length.split("-")
        with suppress(ValidationError):
            length = validate(length)
            if not isinstance(length, tuple) or length[0] <= length[1]:
                return length
        raise ValueError("it should be a number from 1 up, a range such as 8-20, corpus or real")

    def longest(self, data: Data) -> int:
        """The most tokens that a sample can have."""
        if isinstance(self.length, str):
            return data.max_ids - 2
        return self.length if isinstance(self.length, int) else self.length[1]


class Baseline(_Section):
    model: Name = "openai-community/openai-gpt"


class Optimiser(_Section):
    rate: Annotated[float, Field(ge=0)]
    epsilon: Positive
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    clip: Positive = 1.0


class Training(_Section):
    estimator: Literal["thesis", "blind", "mlm", "straight-through", "policy-gradient"] = "thesis"
    fakes: Literal["masks", "refill", "sweep"] = "masks"
    pool_steps: Count = 12
    pool_uses: Count = 4
    minibatch: Annotated[int, Field(ge=0, le=1000)] = 0
    mlm_weight: Annotated[float, Field(ge=0)] = 0.0
    draws: Annotated[int, Field(ge=2, le=1000)] = 4
    kl: Annotated[float, Field(ge=0)] = 0.1
    epochs: Count = 3
    batches: Count = 36
    batch_size: Count = 32
    top_k: Count = 10
    temperature: Positive = 1.0
    label_noise: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    dropout: bool = True
    precision: Literal["float32", "bfloat16"] = "float32"
    generator: Optimiser = Optimiser(rate=2e-6, epsilon=1e-3)
    discriminator: Optimiser = Optimiser(rate=2e-5, epsilon=1e-8)

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if max(self.epochs, self.batch_size) * self.batches > _MOST_IN_TRAINING:
            raise ValueError(
                f"batches, times epochs or batch_size, must not be above {_MOST_IN_TRAINING:,}"
            )
        return self


class Validation(_Section):
    batches: Annotated[int, Field(ge=0)] = 4
    count: Count = 32
    steps: Count = 500


class Scoring(_Section):
    judge: Name = "openai-community/gpt2"
    bleu_order: Annotated[int, Field(ge=1, le=8)] = 4
    copying: bool = False
    cased: bool = False
    tokens: Literal["space", "punctuation", "characters"] = "space"


class Own(_Section):
    """The names of the caller's own code. It is passed in Python, and never imported by name."""

    plan: str = ""
    metrics: tuple[str, ...] = ()


class Config(_Section):
    """Every setting of a trial."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 9
    backend: Literal["torch", "jax"] = "torch"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    model: Name = "google-bert/bert-base-uncased"
    data: Data = Data()
    sampling: Sampling = Sampling()
    baseline: Baseline = Baseline()
    training: Training = Training()
    validation: Validation = Validation()
    scoring: Scoring = Scoring()
    own: Own = Own()

    @field_validator("sampling", mode="wrap")
    @classmethod
    def _as_the_sampler_needs(
        cls, section: Any, validate: ValidatorFunctionWrapHandler, valid: ValidationInfo
    ) -> Any:
        if not isinstance(section, dict):
            return validate(section)
        auto = [key for key in ("steps", "burn_in_share") if section.get(key) == "auto"]
        sampling = validate({key: value for key, value in section.items() if key not in auto})
        order, longest = ORDERS[sampling.sampler], sampling.longest(valid.data.get("data", Data()))
        usual = {"steps": order.steps(longest), "burn_in_share": order.burn_in_share}
        return sampling.model_copy(update={key: usual[key] for key in auto})

    @field_validator("validation", mode="before")
    @classmethod
    def _as_many_steps_as_sampling(cls, section: Any, valid: ValidationInfo) -> Any:
        if isinstance(section, dict) and section.get("steps") == "auto":
            return section | {"steps": valid.data.get("sampling", Sampling()).steps}
        return section


def configure(*layers: Mapping[str, Any]) -> Config:
    """The defaults under each layer in turn. Keys may be nested, or dotted."""
    settings = flatten(Config().model_dump())
    # These become numbers, so that a stored configuration says how many steps were taken.
    settings |= dict.fromkeys(
        ("sampling.steps", "sampling.burn_in_share", "validation.steps"), "auto"
    )
    for key, value in (item for layer in layers for item in flatten(layer).items()):
        if key not in settings:
            raise BertganError(f"There is no setting {key!r}. {_suggestion(key, list(settings))}")
        settings[key] = value
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = _plain(value)
    try:
        return Config.model_validate(nested)
    except ValidationError as error:
        raise BertganError(" ".join(_problems(error, settings))) from None


def preset(name: str) -> dict[str, Any]:
    """A preset's settings."""
    if name not in PRESETS:
        raise BertganError(
            f"There is no preset {name!r}. Use {', '.join(PRESETS)} or a .toml file."
        )
    return tomllib.loads((resources.files("bertgan") / f"presets/{name}.toml").read_text("utf-8"))


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML file's settings, over those of the preset that its key ``preset`` names."""
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise BertganError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise BertganError(f"{path} is not TOML in UTF-8: {error}.") from None
    base = preset(settings.pop("preset")) if "preset" in settings else {}
    return flatten(base) | flatten(settings)


def described(config: Config) -> dict[str, Any]:
    """The settings under dotted keys, with ``data.texts`` shortened to what tells them apart."""
    settings = flatten(config.model_dump(mode="json"))
    if texts := config.data.texts:
        digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()
        settings["data.texts"] = f"{len(texts)} texts, sha256 {digest[:12]}"
    return settings


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under dotted keys.

    >>> flatten({"seed": 1, "sampling": {"count": 8}})
    {'seed': 1, 'sampling.count': 8}
    """
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def _suggestion(key: str, known: list[str]) -> str:
    near = [each for each in known if f".{key}." in f".{each}."]
    near = near or difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {' or '.join(near)}?" if near else f"Choose from {', '.join(known)}."


def _problems(error: ValidationError, settings: Mapping[str, Any]) -> Iterator[str]:
    reasons: dict[str, list[str]] = {}
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"]))
        key = next((key for key in settings if f"{place}.".startswith(f"{key}.")), place)
        subject = f"{key} = {settings[key]!r:.200}" if key in settings else key
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        reasons.setdefault(subject, []).append(reason.replace("tuple", "list"))
    for subject, each in reasons.items():
        yield f"Bad setting {subject}: {', or '.join(each)}."
