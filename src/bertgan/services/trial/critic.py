"""From the ``critic`` settings to a discriminator's training, and the samples that it selects."""

from collections.abc import Sequence
from pathlib import Path

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import rows_of, select
from bertgan.domain.training.critic import Critic
from bertgan.domain.trial import Selecting
from bertgan.errors import BertganError
from bertgan.ports import Sampler, Update
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.trial.data import TEST
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.training import critic_model, require_token_logits, schedule

# Up to this share of the samples is held out, to validate on.
_HELD_OUT = 0.1
_WARMUP = 0.05


def load_selecting(inputs: Inputs, sampling: Sampling, run: RunFolder) -> Selecting | None:
    """``None`` unless the settings ask for a critic. No weights are loaded yet."""
    config, text = inputs.config, inputs.text
    if not config.critic.samples:
        return None
    if config.training.estimator != "mlm" and not config.own.objective:
        raise BertganError(
            f"The estimator {config.training.estimator} has an adversary, and a run has room for "
            "only one discriminator. Set training.estimator to mlm, or critic.samples to 0."
        )
    if config.sampling.length != "corpus":
        raise BertganError(
            "A critic could tell these samples from real text by their length alone. Set "
            "sampling.length to corpus."
        )
    if config.critic.token_epochs:
        require_token_logits(inputs, "Set critic.token_epochs to 0.")

    selected = sampling.but(
        discriminator=run.discriminator,
        candidates=config.critic.candidates,
        strength=config.critic.strength,
    )
    selected.steering.copies(chain=False)  # refuses one candidate before any training
    return Selecting(
        config.critic.samples,
        lambda sampler, fakes: _critic(inputs, sampler, fakes, run.generator),
        lambda sampler: selected.source(sampler, text.lengths),
    )


def _critic(inputs: Inputs, sampler: Sampler, samples: Sequence[str], generator: Path) -> Critic:
    config, model, text = inputs.config, inputs.model, inputs.text
    stream, vocabulary = Stream(config.seed).split("critic"), model.tokenizer.vocabulary
    stream = stream.split(f"from/{inputs.earlier.steps}")
    room = config.data.max_ids - FRAME
    # Encoded as real text is, so that how a word was split gives no sample away.
    fakes = select([ids[:room] for ids in text.encode(samples)], vocabulary, FRAME + 1).kept
    if not fakes:
        raise BertganError("No sample is fit to train a critic on. Raise critic.samples.")
    held = rows_of(text.split.validation)
    held += [row for name, rows in text.held_out_rows().items() if name != TEST for row in rows]
    first_held = len(fakes) - min(len(held), int(_HELD_OUT * len(fakes)))
    one_pass = Sampling.of(model, config.sampling).but(
        sampler="ancestral", steps=1, burn_in_share=1.0, temperature=1.0, special_tokens=False
    )
    return Critic(
        discriminator=critic_model(inputs, generator, stream),
        refill=one_pass.runner(sampler, room),
        real=rows_of(text.split.training),
        fakes=fakes[:first_held],
        held_out=(held, fakes[first_held:]),
        token_epochs=config.critic.token_epochs,
        epochs=config.critic.epochs,
        batch_size=config.training.batch_size,
        update=Update(**config.training.discriminator.model_dump()),
        dropout=config.training.dropout,
        schedule=schedule(config, _WARMUP),
        vocabulary=vocabulary,
        stream=stream,
    )
