"""The settings whose value ``auto`` is worked out from the others, and from what a run finds."""

import math
from collections.abc import Callable
from typing import Any

from bertgan.config.settings import Config
from bertgan.domain.layout import FRAME
from bertgan.domain.sampling.methods import METHODS
from bertgan.thesis import automatic as thesis

# The tokens in a window, where a whole batch's passes must be in memory at once.
_SHORT_WINDOW = 128
# A corpus of this many texts takes the full rate and batch.
_LARGE, _MANY_PAIRS = 2000, 20_000
# With fewer texts than this, a masked language model cannot learn to write from left to right.
_ENOUGH = 100
_BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
# A model is narrow if its hidden states have at most this many numbers.
_NARROW = 256
#: How many answers a discriminator chooses among.
ANSWER_CANDIDATES = 16
# On bert-base. With no masked-LM loss beside them, higher ones make the generator collapse.
_RATES = {"straight-through": 2e-6, "policy-gradient": 1e-5}


def by_thesis(config: Config) -> bool:
    """Whether the gradient is the thesis's, which is scaled by token ids."""
    return config.training.estimator in thesis.ESTIMATORS and not config.own.objective


def worked_out(key: str, config: Config) -> Any:
    """Return what ``auto`` means for a key of :data:`RULES`."""
    return thesis.VALUES[key] if by_thesis(config) and key in thesis.VALUES else RULES[key](config)


def _mlm_alone(config: Config) -> bool:
    return config.training.estimator == "mlm" and not config.own.objective


def _with_mlm(config: Config) -> bool:
    training = config.training
    return not config.own.objective and (training.estimator == "mlm" or training.mlm_weight > 0)


def _order(config: Config) -> str:
    """Plain text is masked if any setting asks for what only masks can do."""
    found, data, sampling, own = config.found, config.data, config.sampling, config.own
    if data.prompt_column or config.gan.enabled or _pretrained_writer(config):
        return "left-to-right"
    needs_masks = (
        not _mlm_alone(config)
        or any(
            (
                own.plan,
                own.sampler,
                config.critic.samples,
                data.whole_words,
                sampling.special_tokens,
            )
        )
        or (sampling.sampler, sampling.length, config.training.batches)
        != ("sweep", "corpus", "all")
        or not data.whole_texts
    )
    suits = found.architecture == "bert" and found.longest <= _SHORT_WINDOW
    return "left-to-right" if suits and found.texts >= _ENOUGH and not needs_masks else "masked"


def _pretrained_writer(config: Config) -> bool:
    """Whether the model was pretrained to write from left to right."""
    return config.found.architecture not in ("bert", "masked")


def _max_ids(config: Config) -> int:
    longest = config.found.longest or _SHORT_WINDOW
    if config.training.order == "masked" and (config.critic.samples or not _mlm_alone(config)):
        longest = min(longest, _SHORT_WINDOW)
    return max(longest, config.data.min_ids)


def held_out(texts: int) -> tuple[int, int]:
    """Return how many of a corpus's different texts become references, and how many validate.

    >>> held_out(60), held_out(3000)
    ((6, 8), (164, 128))
    """
    references = min(max(int(texts > 2), texts // 10), round(3 * math.sqrt(texts)), 1000)
    return references, min(texts // 7, 128)


def _bleu_order(config: Config) -> int:
    """A few texts share almost no long n-grams, and their BLEU would be 0."""
    if 0 < config.data.references < 20 and not config.data.test:
        return 1
    return 4 if config.sampling.count >= 1000 else 2


def _steps(config: Config) -> int:
    return METHODS[config.sampling.sampler].steps(config.sampling.longest(config.data))


def _burn_in_share(config: Config) -> float:
    sampling = config.sampling
    return METHODS[sampling.sampler].burn_in_share(sampling.longest(config.data), sampling.steps)


def _validation_steps(config: Config) -> int:
    # Validation samples are as long as real sentences, which may be longer than the others.
    needed = METHODS[config.sampling.sampler].fewest(config.data.max_ids - FRAME)
    return config.sampling.steps if config.own.plan else max(config.sampling.steps, needed)


def _for_width(rate: float, config: Config) -> float:
    """A narrower model needs a higher rate: BERT-Tiny six times that of bert-base."""
    return float(f"{rate * 768 / max(128, config.found.width or 768):.1g}")


def _generator_rate(config: Config) -> float:
    if not (_with_mlm(config) or config.own.objective):
        return _for_width(_RATES[config.training.estimator], config)
    if _pretrained_writer(config):  # T5's weights are far larger than those of other models
        return _for_width(7e-4 if config.found.architecture == "t5" else 2e-4, config)
    if config.data.prompt_column:  # it has much more to learn than a style
        return _for_width(2e-4 if config.found.pairs < _MANY_PAIRS else 3e-4, config)
    # At the full rate, a model learns a small corpus by heart before it has learnt its style.
    share = math.sqrt((config.found.texts or _LARGE) / _LARGE)
    return _for_width(1e-4 * min(1, max(0.3, share)), config)


def _references(config: Config) -> int:
    """Prompts are costly to hold out, so a test set takes their place."""
    return 0 if config.data.prompt_column and config.data.test else held_out(config.found.texts)[0]


def _batch_size(config: Config) -> int:
    texts = config.found.pairs or config.found.texts
    return 64 if config.found.pairs >= _MANY_PAIRS else 32 if texts >= _LARGE else 16


def _epochs(config: Config) -> int:
    if config.gan.enabled and config.training.start_from and config.found.fine_tuned:
        return 0
    if _pretrained_writer(config):
        rows = config.found.pairs or config.found.texts
        return min(10, max(3, round(math.sqrt(50_000 / rows))))
    if pairs := config.found.pairs:
        # A narrow model learns less from a step, and takes it far sooner.
        usual = round(math.sqrt(50_000 / pairs * 768 / max(128, config.found.width)))
        if config.found.width > _NARROW:
            return min(30, max(4, usual))
        return min(50, max(6, usual, round(30_000 / pairs)))
    return 25 if 0 < config.found.texts < 200 else 10


def _patience(config: Config) -> int:
    """A few pairs make short epochs, whose validation loss is noisy until the rate has fallen."""
    return max(2, config.training.epochs // 4 * bool(config.found.pairs)) * _with_mlm(config)


def _dropout(config: Config) -> bool:
    """A narrow model cannot learn many pairs by heart, so dropout would only hold it back."""
    return config.found.pairs < _MANY_PAIRS or config.found.width > _NARROW


def _critic_model(config: Config) -> str:
    """Recovering prompts takes many steps, so only a narrow generator's copy is quick enough."""
    wide = config.data.prompt_column and config.found.width > _NARROW
    small = _pretrained_writer(config) or (wide and config.found.architecture == "bert")
    return _BERT_TINY if small else "generator"


def _discriminator_rate(config: Config) -> float:
    rate = 1e-4 if config.training.order == "left-to-right" else 2e-5
    return round(6 * rate, 5) if config.critic.model == _BERT_TINY else _for_width(rate, config)


def _critic_epochs(config: Config) -> int:
    """The generator's copy learns to recover prompts from 32,000 pairs. Others need more."""
    wanted = 32_000 if config.critic.model == "generator" else 80_000
    return (
        min(wanted // 3200, max(1, round(wanted / pairs))) if (pairs := config.found.pairs) else 1
    )


def _gan_steps(config: Config) -> int:
    rows = config.found.pairs or config.found.texts
    return min(200 if config.found.width <= _NARROW else 100, max(50, rows // 5))


def _mlm_weight(config: Config) -> float:
    return float(config.training.estimator in _RATES and not config.own.objective)


#: Each rule may read the settings above it.
RULES: dict[str, Callable[[Config], Any]] = {
    "training.order": _order,
    "data.max_ids": _max_ids,
    "data.references": _references,
    "data.real": lambda config: held_out(config.found.texts)[1],
    "scoring.tokens": lambda config: "characters" if config.found.unspaced else "punctuation",
    "scoring.cased": lambda config: bool(config.data.prompt_column) and config.found.cased,
    "scoring.judge_cased": lambda config: config.scoring.cased or config.scoring.tokens != "space",
    "scoring.bleu_order": _bleu_order,
    "sampling.spaced": lambda config: config.scoring.tokens == "space",
    "sampling.steps": _steps,
    "sampling.burn_in_share": _burn_in_share,
    "validation.batches": lambda config: "real" if config.data.real else 4,
    "validation.steps": _validation_steps,
    "training.batch_size": _batch_size,
    "training.epochs": _epochs,
    "training.dropout": _dropout,
    "training.fakes": lambda config: "refill",
    "training.top_k": lambda config: 100,
    "training.clipping": lambda config: "once",
    "training.early_epsilon": lambda config: False,
    "training.generator.epsilon": lambda config: 1e-8,
    "training.warmup": lambda config: 0.05,
    "training.mlm_weight": _mlm_weight,
    "training.patience": _patience,
    "training.generator.rate": _generator_rate,
    "critic.model": _critic_model,
    "training.discriminator.rate": _discriminator_rate,
    "critic.epochs": _critic_epochs,
    "critic.candidates": lambda config: ANSWER_CANDIDATES if config.data.prompt_column else 8,
    "critic.strength": lambda config: 1.0 if config.data.prompt_column else 1000.0,
    "gan.steps": _gan_steps,
    "gan.batch_size": lambda config: 24 if config.found.width <= _NARROW else 12,
    "gan.rate": lambda config: float(f"{config.training.generator.rate / 3:.1g}"),
}
