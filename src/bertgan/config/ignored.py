"""Settings that a user changed, but that the chosen methods never read."""

from collections.abc import Iterator, Mapping
from typing import Any

from bertgan.config.layers import defaults, plain
from bertgan.config.settings import Config, CriticSettings, SamplingSettings

_BY_SAMPLER = ("sampling.steps", "sampling.burn_in_share")
_OF_A_CRITIC = tuple(f"critic.{key}" for key in CriticSettings.model_fields if key != "samples")
_POOL = ("training.pool_steps", "training.pool_uses")
_POLICY = ("training.draws", "training.kl", "training.rewards")
_SAMPLED = ("validation.count", "validation.steps")
_DISCRIMINATOR = ("training.discriminator", "training.clipping", "training.minibatch", *_SAMPLED)
_FAKES = ("training.fakes", "training.top_k", "training.temperature", "training.label_noise")
_ADVERSARIAL = (*_FAKES, *_POOL, *_POLICY, *_DISCRIMINATOR, "training.mlm_weight")
_OF_PLAIN_TEXT = (
    *(f"sampling.{key}" for key in SamplingSettings.model_fields if key != "batch_size"),
    *(f"data.{key}" for key in ("sentences", "batching", "whole_words", "whole_texts")),
    *(f"scoring.{key}" for key in ("judge", "judge_cased", "bleu_order", "copying", "tokens")),
    *("data.min_ids", "data.max_ids", "baseline", "validation", "critic.token_epochs"),
)
_BY_ESTIMATOR = {
    "thesis": _POLICY,
    "blind": (*_POLICY, *_DISCRIMINATOR),
    "mlm": _ADVERSARIAL,
    "straight-through": _POLICY,
    "policy-gradient": ("training.temperature",),
}


def ignored_warnings(
    config: Config, base: Mapping[str, Any], changes: Mapping[str, Any]
) -> list[str]:
    """A warning for each of the ``changes`` to ``base`` that has no effect. Keys are dotted."""
    earlier, warnings = defaults() | dict(base), dict[str, str]()
    for reason, unread in _unread(config, earlier | dict(changes)):
        for key, value in changes.items():
            listed = key in unread or key.rpartition(".")[0] in unread
            if listed and plain(value) != plain(earlier[key]):
                warnings.setdefault(key, f"{key} has no effect, because {reason}.")
    return list(warnings.values())


def _unread(config: Config, given: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Pairs of a reason and the settings, or sections of settings, that go unread for it."""
    training, sampling = config.training, config.sampling

    def unless_critic(keys: tuple[str, ...]) -> tuple[str, ...]:
        read = ("training.discriminator",) if config.critic.samples else ()
        return tuple(key for key in keys if key not in read)

    if config.data.prompt_column:
        yield "data.prompt_column is set", _OF_PLAIN_TEXT
    if config.own.objective:
        yield "you gave your own objective", unless_critic((*_ADVERSARIAL, "training.estimator"))
    unread = unless_critic(_BY_ESTIMATOR[training.estimator])
    yield f"training.estimator is {training.estimator}", unread
    if not config.critic.samples:
        yield "critic.samples is 0", _OF_A_CRITIC
    if training.fakes != "sweep":
        yield f"training.fakes is {training.fakes}", _POOL
    if not config.validation.batches:
        yield "validation.batches is 0", (*_SAMPLED, "training.patience")
    # Beside the user's own method, the named sampler still decides what "auto" means, and how a
    # pool of fakes is drawn.
    decides = training.fakes == "sweep" or any(given[key] == "auto" for key in _BY_SAMPLER)
    if (config.own.plan or config.own.sampler) and not decides:
        yield "you gave your own way of sampling", ("sampling.sampler",)
    if sampling.burn_in_share == 1 and config.baseline.model == "none":
        yield "sampling.burn_in_share is 1", ("sampling.top_k",)
