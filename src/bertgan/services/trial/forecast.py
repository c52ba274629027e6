"""How long a trial should take, from the time of two passes through its generator."""

import time
from typing import cast

import numpy as np

from bertgan.domain.answering.pairs import rows_at
from bertgan.domain.layout import FIRST, FRAME
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.text.batching import pieces
from bertgan.domain.trial import Trial
from bertgan.ports import Batch, Generator, Pairs
from bertgan.services.trial.inputs import Inputs

# A masked-LM step takes as long as this many passes over its batch, and on a CPU this many more
# over a single word, which measure how fast it goes through the weights.
_PASSES, _WEIGHT_PASSES = 3, 12
# The same for a step on answers, with its dropout and its optimiser.
_ANSWER_PASSES = 4
# An adversarial step, in masked-LM steps, and a pass of sampling, in passes of training.
_ADVERSARIAL, _SAMPLING = 3, 0.6


def forecast(inputs: Inputs, trial: Trial) -> str | None:
    """A sentence for the user, unless training is over."""
    if trial.store.trained():
        return None
    if inputs.config.data.prompt_column:
        return _for_answers(inputs, trial)
    training, batches = trial.training(), inputs.text.split.training
    on_cpu, batch = not inputs.model.backend.gpu_memory, batches[0]
    rows, _ = at = pieces(batch)[0]
    part = Batch(batch.ids[at], batch.lengths[rows])
    a_token = _timed(training.generator, part) / int(part.lengths.sum())
    a_step = _PASSES * a_token * float(np.mean([each.lengths.sum() for each in batches]))
    if on_cpu:
        word = Batch(batch.ids[:1, : FRAME + 1], np.full(1, FRAME + 1))
        a_step += _WEIGHT_PASSES * _timed(training.generator, word)
    steps, config = training.steps - len(trial.store.training()), inputs.config
    like_mlm = steps * (_ADVERSARIAL if training.discriminator else 1)
    if (critic := config.critic).samples:
        like_mlm += critic.token_epochs * len(batches)
        like_mlm += 2 * critic.epochs * critic.samples // config.training.batch_size
    most = "up to " if training.stopping else ""
    sentence = f"Training ({most}{steps:,} steps) should take about {_in_words(like_mlm * a_step)}"
    if not on_cpu:  # a GPU samples in far larger batches, whose time this pass does not show
        return f"{sentence}."
    sampling = _SAMPLING * a_token * _sampled_tokens(inputs, trial)
    return f"{sentence}, and sampling about {_in_words(sampling)}."


def _for_answers(inputs: Inputs, trial: Trial) -> str:
    training, critic = trial.training(), inputs.config.critic
    batches = cast(list[Pairs], training.split.training)
    part = rows_at(batches[0], pieces(batches[0])[0])
    for _ in range(2):  # the first pass is slower
        start = time.perf_counter()
        training.generator.answer_loss(part)
    a_token = (time.perf_counter() - start) / int(part.lengths.sum())
    sizes = [batches[number].lengths.sum() for number in range(min(len(batches), 16))]
    a_step = _ANSWER_PASSES * a_token * float(np.mean(sizes))
    steps = training.steps - len(trial.store.training())
    # A discriminator reads two rows for each pair, and they share no prompt.
    like_steps = steps + _ADVERSARIAL * critic.epochs * len(batches) * bool(critic.samples)
    most = "up to " if training.stopping else ""
    return f"Training ({most}{steps:,} steps) should take about {_in_words(like_steps * a_step)}."


def _timed(generator: Generator, batch: Batch) -> float:
    """The seconds of a pass with logits at half of the sites, as training has on average."""
    sites = np.tile(FIRST + np.arange(batch.ids.shape[1] // 2), (len(batch.ids), 1))
    for _ in range(2):  # the first pass is slower
        start = time.perf_counter()
        # Asked as validation asks, so that JAX compiles nothing more.
        generator.propose(batch, sites, 0, include=sites[..., None])
    return time.perf_counter() - start


def _sampled_tokens(inputs: Inputs, trial: Trial) -> float:
    """How many tokens go through the model in all the sampling that is left."""
    config, training = inputs.config, trial.training()
    lengths = np.array(inputs.text.lengths.choices)
    steps = np.full(len(lengths), config.sampling.steps)
    if METHODS[config.sampling.sampler].once:
        steps = np.minimum(steps, lengths)
    stages = len(trial.temperatures) * (1 + (trial.before and not trial.store.training()))
    samples, critic = stages * trial.count, config.critic
    if critic.samples:
        samples += trial.count * critic.candidates + max(0, critic.samples - trial.count)
    tokens = samples * float(np.mean(steps * (lengths + FRAME)))
    if training.discrimination:
        rows = (batch.lengths[: config.validation.count] for batch in training.split.validation)
        tokens += training.epochs * config.validation.steps * sum(int(row.sum()) for row in rows)
    return tokens


def _in_words(seconds: float) -> str:
    """A duration, to no more than two figures.

    >>> _in_words(0.2), _in_words(200), _in_words(9000), _in_words(500_000)
    ('2 seconds', '3 minutes', '2.5 hours', '140 hours')
    """
    if seconds < 100:
        return f"{max(2, round(seconds))} seconds"
    if seconds < 6000:
        return f"{round(seconds / 60)} minutes"
    return f"{float(f'{seconds / 3600:.2g}'):,g} hours"
