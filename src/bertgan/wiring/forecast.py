"""How long a trial should take on a CPU, from the time of one pass through its generator."""

import time

import numpy as np

from bertgan.domain.sampling.methods import ONCE
from bertgan.domain.trial import Trial
from bertgan.wiring.inputs import Inputs

# The arithmetic of a training step, in forward passes over its batch.
_MLM_PASSES, _ADVERSARIAL_PASSES = 4, 12


def forecast(inputs: Inputs, trial: Trial) -> str | None:
    """A sentence for the user. A GPU has none, since its time does not grow with a batch's size."""
    if inputs.model.backend.gpu_memory or trial.store.trained():
        return None
    config, text, store = inputs.config, inputs.text, trial.store
    training, first = trial.training(), text.split.training
    passes = _ADVERSARIAL_PASSES if training.discriminator else _MLM_PASSES
    steps = training.steps - len(store.training())
    trained = steps * passes * np.mean([batch.lengths.sum() for batch in first])

    settings, lengths = config.sampling, np.array(text.lengths.choices)
    stages = len(trial.temperatures) * (1 + (trial.before and not store.training()))
    each = np.full(len(lengths), settings.steps)
    if settings.sampler in ONCE:
        each = np.minimum(each, lengths)
    sampled = stages * trial.count * np.mean(each * (lengths + 2))
    if (critic := config.critic).samples:
        further = trial.count * critic.candidates + max(0, critic.samples - trial.count)
        sampled *= 1 + further / (stages * trial.count)
        sentences = critic.token_epochs * sum(len(batch.ids) for batch in first)
        sentences += 2 * critic.epochs * critic.samples
        trained += sentences * _MLM_PASSES * np.mean(lengths + 2)
    if training.discrimination:
        rows = [
            n for batch in text.split.validation for n in batch.lengths[: config.validation.count]
        ]
        trained += training.epochs * config.validation.steps * sum(rows)

    batch = max(first[:8], key=lambda batch: batch.lengths.sum())
    sites = np.ones((len(batch.ids), 1), int)
    for _ in range(2):  # the first pass is slower
        start = time.perf_counter()
        # Asked as validation asks, so that JAX compiles nothing more.
        training.generator.propose(batch, sites, 0, include=sites[..., None])
    a_token = (time.perf_counter() - start) / batch.lengths.sum()
    return (
        f"Training ({steps:,} steps) should take about {_in_words(a_token * trained)}, and "
        f"sampling about {_in_words(a_token * sampled)}."
    )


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
