"""Whole trials with the options that the thesis lacks."""

import numpy as np
import pytest

from bertgan import Experiment
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.bootstrap import load_backend
from bertgan.domain.training.proposals import propose, with_gradient
from tests.contract.test_training import HEAD, INPUTS, SITES, TERMS, descent
from tests.contract.test_trial import outcome
from tests.gpus import assert_repeats, need_bfloat16

ADVERSARIAL = {
    "training.estimator": "straight-through",
    "training.fakes": "sweep",
    "training.pool_steps": 4,
    "training.minibatch": 2,
    "training.generator.epsilon": 1e-8,
    "data.batching": "bucketed",
    "sampling.before": False,
    "baseline.model": "none",
    "scoring.judge": "none",
}


@pytest.mark.slow
def test_a_run_stopped_within_a_pool_goes_on_to_the_same_result(
    backend, where, toy_settings, tmp_path, monkeypatch
):
    experiment = Experiment(**toy_settings | where, **ADVERSARIAL)
    whole, save = experiment.run(tmp_path / "whole", progress=False), RunFolder.save_snapshot

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "save_snapshot", save_and_stop)
        experiment.run(tmp_path / "stopped", progress=False)
    resumed = experiment.run(tmp_path / "stopped", progress=False)
    assert_repeats(outcome(resumed), outcome(whole), where["device"])
    assert list(whole.stages) == ["after"]
    assert (whole.folder / "discriminator/minibatch.safetensors").exists()


def test_training_in_bfloat16_is_near_float32_and_keeps_float32_weights(backend, where, toy_bert):
    need_bfloat16(where["device"])
    coarse = load_backend(Experiment(**where, training={"precision": "bfloat16"}).config)

    def changes(backend):
        generator, discriminator = (
            backend.generator(toy_bert),
            backend.discriminator(toy_bert, HEAD),
        )
        proposal = propose(generator, INPUTS, SITES, 0, include=np.full((*SITES.shape, 1), 7))
        generator.learn([with_gradient(proposal, np.ones(proposal.log_probs.shape))], descent(1e9))
        discriminator.step(TERMS, descent(1e9))
        for state in generator.state(), discriminator.state():
            assert {str(array.dtype) for array in state.values()} <= {"float32", "int32"}
            momenta = [state[key] for key in state if key.endswith(("/exp_avg", "/mu"))]
            yield np.concatenate([array.ravel() for array in momenta])

    for exact, rough in zip(changes(backend), changes(coarse), strict=True):
        assert 1e-4 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.15


def test_a_discriminator_that_has_taken_no_step_can_be_saved_and_restored(backend, where, toy_bert):
    """A first batch may hold nothing but giveaways."""
    first, second = (backend.discriminator(toy_bert, head) for head in (HEAD, -HEAD))
    second.restore(first.state())
    for each in first, second:
        each.step(TERMS, descent(1e9))
    assert_repeats(second.state(), first.state(), where["device"])
