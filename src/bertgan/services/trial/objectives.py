"""Building the models and the objective that the training settings name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.config import Config, configure
from bertgan.config.automatic import by_thesis
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.text.splits import Split
from bertgan.domain.training import adversarial, adversary, estimators, minibatch
from bertgan.domain.training.fakes import could_be_real
from bertgan.domain.training.loop import Objective, Training, Validation
from bertgan.domain.training.mlm import Mlm
from bertgan.domain.training.own import OwnObjective
from bertgan.domain.training.pool import Pool
from bertgan.domain.training.schedules import Schedule, scheduled
from bertgan.domain.training.stopping import EarlyStopping
from bertgan.domain.training.validation import Discrimination, HeldOutLoss
from bertgan.errors import BertganError
from bertgan.ports import Discriminator, Generator
from bertgan.ports.generator import Update
from bertgan.ports.text import NO_MASKS, Batch, Bools
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.own import OwnCode
from bertgan.services.trial.earlier import earlier_discriminator
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.text_rows import TextRows
from bertgan.thesis import training as thesis


def text_training(inputs: Inputs, text: TextRows, own: OwnCode) -> Training:
    """Load the untrained models for plain text, with the objective that the settings name."""
    config, model = inputs.config, inputs.model
    settings, stream = config.training, Stream(config.seed).split("training")
    # A continued run trains on new masks, but is validated on the same masks as the first run.
    held_out = Stream(inputs.earlier.seed).split("training").split("validation")
    stream = stream.split(f"from/{inputs.earlier.steps}") if inputs.earlier.steps else stream
    validation = HeldOutLoss(model.tokenizer.vocabulary.mask, held_out)
    training = plain_training(inputs, model.checkpoint.folder, text.split, validation, stream)
    if own.objective:
        others = {"objective": own.resumable} if own.resumable else {}
        return replace(training, objective=OwnObjective(own.objective), others=others)
    if settings.estimator == "mlm":
        return training
    discriminator = None if settings.estimator == "blind" else _discriminator(inputs, stream)
    pool = _pool(inputs, text, training.generator) if settings.fakes == "sweep" else None
    return replace(
        training,
        objective=_adversarial(inputs, text, discriminator, pool),
        discriminator=discriminator,
        others={"pool": pool} if pool else {},
        discrimination=_discrimination(inputs, text, own, discriminator, held_out),
    )


def plain_training(
    inputs: Inputs, folder: Path, split: Split, validation: Validation, stream: Stream
) -> Training:
    """Load the generator in ``folder``, to train alone on the masked-LM loss."""
    config, settings = inputs.config, inputs.config.training
    stops = settings.patience and split.validation
    return Training(
        generator=inputs.model.backend.generator(folder),
        objective=Mlm(),
        validation=validation,
        split=split,
        epochs=settings.epochs,
        update=Update(**settings.generator.model_dump()),
        dropout=settings.dropout,
        vocabulary=inputs.model.tokenizer.vocabulary
        if inputs.model.checkpoint.masked
        else NO_MASKS,
        stream=stream,
        schedule=schedule(config, settings.warmup),
        stopping=EarlyStopping(settings.patience) if stops else None,
    )


def schedule(config: Config, warmup: float) -> Schedule:
    usual = partial(scheduled, warmup=warmup)
    return partial(thesis.early_epsilon, usual) if config.training.early_epsilon else usual


def require_token_logits(inputs: Inputs, cure: str) -> None:
    if not family_of(inputs.model.checkpoint.config):
        raise BertganError(
            f"A discriminator can judge single tokens only if its type is {', '.join(FAMILIES)}. "
            f"{cure}"
        )


def _adversarial(
    inputs: Inputs, text: TextRows, discriminator: Discriminator | None, pool: Pool | None
) -> Objective:
    settings, model = inputs.config.training, inputs.model
    if tokens := settings.estimator == "policy-gradient" and settings.rewards == "tokens":
        require_token_logits(inputs, "Set training.rewards to sentences.")
    estimator: estimators.Estimator = estimators.straight_through
    fair: Callable[[Batch], Bools] | None = partial(could_be_real, model.tokenizer, text.encode)
    if settings.estimator == "policy-gradient":
        reference = model.backend.generator(model.checkpoint.folder) if settings.kl else None
        estimator = estimators.PolicyGradient(settings.draws, settings.kl, reference, tokens)
    elif by_thesis(inputs.config):
        # The thesis trained its discriminator on every fake, so none is filtered out.
        estimator, fair = thesis.estimator, None
    update = Update(**settings.discriminator.model_dump())
    twice = settings.clipping == "twice"
    loss = partial(thesis.clipped_twice, update.clip) if twice else adversary.terms
    learning = discriminator and adversary.Learning(discriminator, update, fair, loss, tokens)
    judge: adversary.Adversary = learning or thesis.blind
    if by_thesis(inputs.config):
        judge = partial(thesis.with_token_ids, model.tokenizer, judge)
    masked = adversarial.partly_masked if settings.fakes == "refill" else thesis.all_masks
    return adversarial.Adversarial(
        adversary=judge,
        estimator=estimator,
        inputs=pool.inputs if pool else masked,
        top_k=settings.top_k,
        temperature=settings.temperature,
        label_noise=settings.label_noise,
        beside=Mlm(settings.mlm_weight) if settings.mlm_weight else None,
    )


def _discriminator(inputs: Inputs, stream: Stream) -> Discriminator:
    model, kernels = inputs.model, inputs.config.training.minibatch
    if folder := earlier_discriminator(inputs.config):
        return model.backend.discriminator(folder, None)
    width = model.checkpoint.width
    layer = minibatch.new_layer(stream, width, kernels) if kernels else None
    head = adversary.new_head(stream, width)
    return model.backend.discriminator(model.checkpoint.folder, head, layer)


def _pool(inputs: Inputs, text: TextRows, generator: Generator) -> Pool:
    """Return a pool that samples by ``sweep``.

    It has the trial's sampling settings if the trial also uses ``sweep``, and otherwise the
    defaults.
    """
    config, settings = inputs.config, inputs.config.sampling
    if settings.sampler != "sweep":
        kept = {"count": settings.count, "batch_size": settings.batch_size}
        settings = configure({"sampling": {"sampler": "sweep", **kept}}).sampling
    sampling = Sampling.of(inputs.model, settings).with_options(special_tokens=False)
    return Pool(
        sampling.runner(generator.sampler(), config.data.max_ids - FRAME),
        text.split.between,
        config.training.pool_steps,
        config.training.pool_uses,
    )


def _discrimination(
    inputs: Inputs,
    text: TextRows,
    own: OwnCode,
    discriminator: Discriminator | None,
    stream: Stream,
) -> Validation | None:
    config = inputs.config
    if not discriminator:
        return None
    count = min(config.validation.count, config.training.batch_size)
    sampling = Sampling.of(inputs.model, config.sampling, own.method)
    sampling = sampling.with_options(steps=config.validation.steps, count=count, batch_size=count)
    longest = max((int(b.lengths.max()) - FRAME for b in text.split.validation), default=1)
    # This refuses too large a job now, and not after an epoch.
    sampling.batches(longest)
    return Discrimination(discriminator, partial(sampling.runner, longest=longest), count, stream)
