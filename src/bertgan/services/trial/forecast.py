"""How long a trial should take, from the time of two passes through its generator."""

import time

import numpy as np

from bertgan.domain.layout import FRAME, in_text
from bertgan.domain.rows import Example, bidirectional, left_to_right
from bertgan.domain.training.loop import Training
from bertgan.domain.trial import Trial
from bertgan.ports import Generator
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch
from bertgan.services.trial.left_to_right import LeftToRightTask
from bertgan.services.trial.task import Task

# A step takes as long as this many passes over its batch, and on a CPU this many more over a
# single word, which measure how fast it goes through the weights.
_PASSES, _WEIGHT_PASSES = 3, 12
# An adversarial step takes as long as this many plain ones, and a token of sampling as long as
# this share of a token's pass in training.
_ADVERSARIAL, _SAMPLING = 3, 0.6
# A prompt in a step of the preset gan, with its share of the control, costs as much as this many
# pairs of plain training.
_GAN_STEP = 70
# The mean size of a batch is estimated from this many.
_BATCHES = 32


def forecast(task: Task, trial: Trial) -> str | None:
    """Return a sentence for the user, unless training is over."""
    if trial.store.trained() or not trial.training().steps:
        return None
    training, config, on_cpu = trial.training(), task.config, not task.model.backend.gpu_memory
    batches, done = training.split.training, len(trial.store.training())
    a_token = _timed(training.generator, first := batches[0]) / int(first.lengths.sum())
    sizes = [batches[number].lengths.sum() for number in range(min(len(batches), _BATCHES))]
    a_step = _PASSES * a_token * float(np.mean(sizes))
    if on_cpu:
        word = Batch(first.ids[:1, : FRAME + 1], np.full(1, FRAME + 1))
        if isinstance(task, LeftToRightTask):
            word = left_to_right([Example([0], [[]])], task.writing.template)
        a_step += _WEIGHT_PASSES * _timed(training.generator, word)
    steps = training.steps - done
    like_plain = steps * (_ADVERSARIAL if training.discriminator else 1)
    if (critic := config.critic).samples:
        like_plain += critic.token_epochs * len(batches)
        like_plain += 2 * critic.epochs * critic.samples // config.training.batch_size
    most = "up to " if training.stopping else ""
    sentence = (
        f"Training ({most}{steps:,} steps) should take about {_in_words(like_plain * a_step)}"
    )
    if config.gan.enabled:
        further = _GAN_STEP * config.gan.batch_size * config.gan.steps / config.training.batch_size
        return f"{sentence}, and the discriminator and the control {_in_words(further * a_step)}."
    tokens = task.sampled_tokens(len(trial.temperatures) * (1 + (trial.before and not done)))
    if not (on_cpu and tokens):  # a GPU samples in far larger batches than this pass
        return f"{sentence}."
    tokens += _validation_tokens(task, training)
    return f"{sentence}, and sampling about {_in_words(_SAMPLING * a_token * tokens)}."


def _timed(generator: Generator, batch: Batch) -> float:
    """Return the seconds of a pass. Plain text is read at half of its sites, as on average."""
    if not isinstance(batch, Rows):
        half = in_text(batch) & (np.arange(batch.ids.shape[1]) % 2 == 1)
        batch = bidirectional(batch, batch.ids, half.astype(np.float32))
    for _ in range(2):  # the first pass is slower
        start = time.perf_counter()
        generator.log_probs(batch)
    return time.perf_counter() - start


def _validation_tokens(task: Task, training: Training) -> int:
    """Return how many tokens go through the model in sampling for an adversary's validation."""
    validation = task.config.validation
    batches = training.split.validation if training.discrimination else ()
    tokens = sum(int(batch.lengths[: validation.count].sum()) for batch in batches)
    return training.epochs * validation.steps * tokens


def _in_words(seconds: float) -> str:
    """Return a duration, to no more than two figures.

    >>> _in_words(0.2), _in_words(200), _in_words(9000), _in_words(500_000)
    ('2 seconds', '3 minutes', '2.5 hours', '140 hours')
    """
    if seconds < 100:
        return f"{max(2, round(seconds))} seconds"
    if seconds < 6000:
        return f"{round(seconds / 60)} minutes"
    return f"{float(f'{seconds / 3600:.2g}'):,g} hours"
