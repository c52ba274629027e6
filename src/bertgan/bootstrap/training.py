"""From the training settings to the models and rules that they name."""

from typing import TYPE_CHECKING

from bertgan.domain import estimators, minibatch
from bertgan.domain.gan import Gan, Recipe, new_head
from bertgan.domain.noise import Stream
from bertgan.domain.pool import Pool
from bertgan.domain.sampling import Drawer
from bertgan.ports import Generator, Update

if TYPE_CHECKING:
    from bertgan.bootstrap import Adapters


def gan(adapters: "Adapters") -> Gan:
    config, training, folder = adapters.config, adapters.config.training, adapters.model.folder
    stream, backend = Stream(config.seed).split("training"), adapters.backend
    recipe = Recipe(
        estimator=_estimator(adapters),
        epochs=training.epochs,
        top_k=training.top_k,
        temperature=training.temperature,
        label_noise=training.label_noise,
        dropout=training.dropout,
        generator=Update(**training.generator.model_dump()),
        discriminator=Update(**training.discriminator.model_dump()),
        validation_planner=adapters.planner(config.validation.steps),
        validation_count=config.validation.count,
        refill=training.fakes == "refill",
        mlm_weight=training.mlm_weight,
        # The thesis hid nothing from its discriminator.
        encode_real=None if training.estimator == "thesis" else adapters.data.encode,
    )
    generator, discriminator = backend.generator(folder), None
    if training.estimator not in ("mlm", "blind"):
        head, layer = new_head(stream, adapters.width), None
        if training.minibatch:
            layer = minibatch.new_layer(stream, adapters.width, training.minibatch)
        discriminator = backend.discriminator(folder, head, layer)
    tokenizer, pool = adapters.tokenizer, _pool(adapters, generator, stream.split("pool"))
    return Gan(generator, discriminator, tokenizer, tokenizer.vocabulary, recipe, stream, pool)


def _estimator(adapters: "Adapters") -> estimators.Estimator | None:
    training = adapters.config.training
    if training.estimator == "policy-gradient":
        reference = adapters.backend.generator(adapters.model.folder) if training.kl else None
        return estimators.PolicyGradient(training.draws, training.kl, reference)
    return {
        "thesis": estimators.thesis,
        "blind": estimators.thesis,
        "straight-through": estimators.straight_through,
        "mlm": None,
    }[training.estimator]


def _pool(adapters: "Adapters", generator: Generator, stream: Stream) -> Pool | None:
    training = adapters.config.training
    if training.fakes != "sweep" or training.estimator == "mlm":
        return None
    return Pool(
        Drawer(generator.sampler(), *adapters.sweep()),
        adapters.data.split().training * training.epochs,
        training.pool_steps,
        training.pool_uses,
        adapters.tokenizer.vocabulary.mask,
        stream,
    )
