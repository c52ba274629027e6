"""The settings that each method owns. The sections of ``Config`` are made of these classes."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from bertgan.config.fields import (
    MOST_IN_TRAINING,
    Beta,
    Count,
    Length,
    MethodName,
    Name,
    Order,
    Positive,
    Section,
    ranged,
)
from bertgan.domain.layout import FRAME

if TYPE_CHECKING:
    from bertgan.config.settings import Config


class OptimiserSettings(Section):
    rate: Annotated[float, Field(ge=0)]
    epsilon: Positive = 1e-8
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    clip: Positive = 1.0


class PlainText(Section):
    """The base of the methods that only a trial on plain text has."""

    @staticmethod
    def unused(config: "Config") -> str:
        return "data.prompt_column is set" if config.data.prompt_column else ""


class MaskedText(PlainText):
    """The base of the methods that only sampling with masks has."""

    @staticmethod
    def unused(config: "Config") -> str:
        return "training.order is left-to-right" * (config.training.order == "left-to-right")


class TextOrder(PlainText):
    order: Literal["masked", "left-to-right"] = "masked"


class Sentences(PlainText):
    """How plain text is cut into rows, and the rows are batched."""

    sentences: bool = False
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


class Samples(PlainText):
    """Which samples a trial draws."""

    count: Count = 64
    length: Annotated[Length | Literal["corpus", "real"], ranged(", or corpus or real")] = "corpus"
    steps: Count = 50
    burn_in_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    temperature: Positive = 1.0
    temperatures: Annotated[tuple[Positive, ...], Field(max_length=50)] = ()
    before: bool = True
    special_tokens: bool = False
    spaced: bool = False


class NamedSampler(MaskedText):
    sampler: MethodName = "sweep"

    @staticmethod
    def unused(config: "Config") -> str:
        # Beside the user's own method, it still decides what "auto" means, and draws a pool.
        decides = {"sampling.steps", "sampling.burn_in_share"} & set(config.automatic)
        replaced = config.own.plan or config.own.sampler
        if replaced and not decides and config.training.fakes != "sweep":
            return "you gave your own way of sampling"
        return ""


class TopK(PlainText):
    top_k: Count = 100

    @staticmethod
    def unused(config: "Config") -> str:
        ignored = config.sampling.burn_in_share == 1 and config.baseline.model == "none"
        ignored = ignored and config.training.order == "masked"
        return "sampling.burn_in_share is 1" if ignored else ""


class BaselineSettings(PlainText):
    model: Name = "none"


class TextScores(PlainText):
    judge: Name = "openai-community/gpt2"
    bleu_order: Order | Annotated[tuple[Order, ...], Field(min_length=1)] = 4
    copying: bool = True
    judge_cased: bool = True
    tokens: Literal["space", "punctuation", "characters", "treebank"] = "punctuation"


class HeldOutBatches(PlainText):
    batches: Annotated[int, Field(ge=0)] | Literal["real"] = 4


class EarlyStopping(Section):
    patience: Annotated[int, Field(ge=0)] = 0

    @staticmethod
    def unused(config: "Config") -> str:
        return "" if config.validation.batches else "validation.batches is 0"


class BuiltInObjective(Section):
    estimator: Literal["thesis", "blind", "mlm", "straight-through", "policy-gradient"] = "mlm"

    @staticmethod
    def unused(config: "Config") -> str:
        return "you gave your own objective" if config.own.objective else ""


def _unless(config: "Config", *estimators: str) -> str:
    """Return why the trial has none of these estimators, or nothing if it has one."""
    name = config.training.estimator
    return BuiltInObjective.unused(config) or f"training.estimator is {name}" * (
        name not in estimators
    )


_WITH_DISCRIMINATOR = "thesis", "straight-through", "policy-gradient"


class Fakes(Section):
    """How an adversarial estimator fills masks, and what it adds to its loss."""

    fakes: Literal["masks", "refill", "sweep"] = "refill"
    top_k: Count = 100
    label_noise: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    mlm_weight: Annotated[float, Field(ge=0)] = 0.0

    @staticmethod
    def unused(config: "Config") -> str:
        return _unless(config, "blind", *_WITH_DISCRIMINATOR)


class Pool(Section):
    pool_steps: Count = 12
    pool_uses: Count = 4

    @staticmethod
    def unused(config: "Config") -> str:
        fakes = config.training.fakes
        return Fakes.unused(config) or f"training.fakes is {fakes}" * (fakes != "sweep")


class GumbelSoftmax(Section):
    temperature: Positive = 1.0

    @staticmethod
    def unused(config: "Config") -> str:
        return _unless(config, "thesis", "blind", "straight-through")


class PolicyGradient(Section):
    draws: Annotated[int, Field(ge=2, le=1000)] = 4
    kl: Annotated[float, Field(ge=0)] = 0.1
    rewards: Literal["sentences", "tokens"] = "sentences"

    @staticmethod
    def unused(config: "Config") -> str:
        return _unless(config, "policy-gradient")


class Adversary(Section):
    """A discriminator that trains together with the generator."""

    minibatch: Annotated[int, Field(ge=0, le=1000)] = 0
    clipping: Literal["twice", "once"] = "once"

    @staticmethod
    def unused(config: "Config") -> str:
        return _unless(config, *_WITH_DISCRIMINATOR)


class AdversaryValidation(PlainText):
    count: Count = 32
    steps: Count = 50

    @staticmethod
    def unused(config: "Config") -> str:
        return Adversary.unused(config) or EarlyStopping.unused(config)


class AnyDiscriminator(Section):
    discriminator: OptimiserSettings = OptimiserSettings(rate=2e-5)

    @staticmethod
    def unused(config: "Config") -> str:
        return Gan.unused(config) and Critic.unused(config) and Adversary.unused(config)


class Critic(Section):
    """A discriminator that trains after the generator, and then selects among its texts."""

    candidates: Annotated[int, Field(ge=1, le=1000)] = 8
    strength: Annotated[float, Field(gt=0, le=1e6)] = 1000.0

    @staticmethod
    def unused(config: "Config") -> str:
        return "" if config.critic.samples else "critic.samples is 0"


class TokenCritic(MaskedText):
    token_epochs: Annotated[int, Field(ge=0, le=1000)] = 1

    @staticmethod
    def unused(config: "Config") -> str:
        return Critic.unused(config)


class CriticTraining(Section):
    epochs: Annotated[int, Field(ge=1, le=1000)] = 1

    @staticmethod
    def unused(config: "Config") -> str:
        return Gan.unused(config) and Critic.unused(config)


class CriticModel(CriticTraining):
    model: Name = "generator"

    @staticmethod
    def unused(config: "Config") -> str:
        return "training.order is masked" * (config.training.order == "masked")


class Gan(Section):
    """Training by policy gradient against a discriminator, beside a control."""

    steps: Annotated[int, Field(ge=1, lt=MOST_IN_TRAINING)] = 200
    batch_size: Annotated[int, Field(ge=2, le=10_000)] = 24
    rate: Annotated[float, Field(ge=0)] = 1e-4
    rewards: tuple[Literal["recovery", "consensus", "realism"], ...] = (
        "recovery",
        "consensus",
        "realism",
    )

    @staticmethod
    def unused(config: "Config") -> str:
        return "" if config.gan.enabled else "gan.enabled is false"


class UnansweredPrompts(Gan):
    prompts: str = ""

    @staticmethod
    def unused(config: "Config") -> str:
        return "" if config.data.prompt_column else "data.prompt_column is not set"
