"""What a CPU can prove of JAX on a GPU."""

import os
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo

from bertgan.backends.jax import JaxBackend, causal, sampler, tuning
from bertgan.backends.jax.memory import free_memory
from bertgan.errors import OutOfMemory
from bertgan.ports.text import Batch
from tests.hand_plans import plan_of, run

LARGE = [16, 9, 5] * 100


@pytest.fixture
def on_gpu(monkeypatch, compiled):
    """Call it to pad and tune from then on as on a GPU. It returns a count of the compilations."""

    def start():
        monkeypatch.setattr(tuning, "on_gpu", lambda device: True)
        monkeypatch.setattr(tuning, "CUDNN", tuning.Shortcut("Sampling goes on without CUDNN"))
        jax.clear_caches()
        compiled.clear()
        return compiled

    return start


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "bertgan"]


@pytest.mark.slow
def test_a_loop_of_fills_compiles_one_program_and_draws_the_same_tokens(on_gpu, toy_bert, caplog):
    model = JaxBackend("cpu", "float32").generator(toy_bert).sampler()
    plans = [plan_of([5], 1), plan_of([9, 4], 3, sites=2), plan_of([16], 23, sites=3)]
    expected = [run(model, plan) for plan in plans]
    compiled = on_gpu()
    assert [run(model, plan) for plan in plans] == expected
    assert (compiled, warnings(caplog)) == ({"_run_phase": 1}, [])


@pytest.mark.slow
def test_the_baseline_compiles_once_for_near_sizes(on_gpu, toy_gpt):
    model, keys = JaxBackend("cpu", "float32").causal(toy_gpt), np.arange(35, dtype=np.int32)
    keys = keys.reshape(5, 7)
    expected = model.sample(1, keys, 3, 1.0)
    compiled = on_gpu()
    for rows, length in (5, 7), (2, 4):
        assert (model.sample(1, keys[:rows, :length], 3, 1.0) == expected[:rows, :length]).all()
    assert compiled == {"_sample": 1}


@pytest.mark.slow
def test_a_large_batch_in_bfloat16_lowers_for_cuda_with_cudnns_attention(
    on_gpu, toy_bert, monkeypatch
):
    model, modules = JaxBackend("cpu", "bfloat16").generator(toy_bert), []

    def lower(*arguments, **static):
        export = jax.export.export(
            # The model is closed over, since export cannot name the types in its tree.
            jax.jit(partial(sampler._run_phase, arguments[0], **static)),
            platforms=["cuda"],
            disabled_checks=[jax.export.DisabledSafetyCheck.custom_call("__cudnn$fmhaSoftmax")],
        )
        modules.append(export(*arguments[1:]).mlir_module())
        return arguments[1]

    monkeypatch.setattr(fused_attention_stablehlo, "check_cudnn_version", lambda: 91000)
    monkeypatch.setattr(sampler, "_compiled", lower)
    on_gpu()
    run(model.sampler(), plan_of(LARGE))
    [module] = modules
    assert "__cudnn$fmhaSoftmax" in module


@pytest.mark.slow
def test_attention_by_lengths_hides_the_same_padding(toy_bert, monkeypatch):
    model, plan = JaxBackend("cpu", "float32").sampler(toy_bert), plan_of([16, 9, 5], 10, sites=2)
    expected, attention, calls = run(model, plan), jax.nn.dot_product_attention, []

    def by_xla(*arguments, implementation, **keywords):
        calls.append(implementation)
        return attention(*arguments, implementation="xla", **keywords)

    monkeypatch.setattr(jax.nn, "dot_product_attention", by_xla)
    monkeypatch.setattr(sampler, "_compiled", partial(sampler._compiled, cudnn=True))
    assert (run(model, plan), calls) == (expected, ["cudnn"])


@pytest.mark.slow
def test_without_cudnn_sampling_goes_on_and_says_so_once(on_gpu, toy_bert, caplog, monkeypatch):
    on_gpu()
    model, plan = JaxBackend("cpu", "bfloat16").sampler(toy_bert), plan_of(LARGE)
    # A GPU casts more to bfloat16 than a CPU does. The reference has its casts, but no padding.
    with monkeypatch.context() as unpadded:
        unpadded.setattr(sampler, "tuning", SimpleNamespace(on_gpu=lambda device: False))
        expected = np.array(run(model, plan))
    for _ in range(2):
        assert (run(model, plan) == expected).mean() > 0.99
    [warning] = warnings(caplog)
    assert warning.startswith("Warning: Sampling goes on without CUDNN")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [jax.errors.JaxRuntimeError, ValueError])
def test_running_out_of_memory_leaves_the_models_usable(toy_bert, toy_gpt2, monkeypatch, kind):
    def fail(*arguments, **keywords):
        raise kind("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 2147483648 bytes.")

    backend, batch = JaxBackend("cpu", "float32"), Batch(np.full((2, 4), 5), np.full(2, 4))
    generator, judge = backend.generator(toy_bert), backend.causal(toy_gpt2)
    retried = partial(run, generator.sampler(), plan_of([5])), partial(judge.log_probs, batch)
    before = [call() for call in retried]
    others = [
        partial(judge.sample, 1, np.ones((2, 4), np.int32), 3, 1.0),
        partial(backend.generator, toy_bert),
        partial(backend.sampler, toy_bert),
        partial(backend.causal, toy_gpt2),
    ]
    with monkeypatch.context() as full:
        for owner, name in (jax, "device_put"), (jax, "device_get"), (causal, "_sample"):
            full.setattr(owner, name, fail)
        for call in *retried, *others:
            with pytest.raises(OutOfMemory):
                call()
    np.testing.assert_equal([call() for call in retried], before)


def test_free_memory_is_what_is_left_of_the_pool():
    stats = {"bytes_limit": 1000, "bytes_in_use": 300}
    assert free_memory(SimpleNamespace(platform="gpu", memory_stats=lambda: stats)) == 700
    assert JaxBackend("cpu", "float32").free_memory() == 0


_ON_THE_SECOND_DEVICE = """
import sys, pathlib, jax, numpy as np
from bertgan.backends.jax.generator import JaxGenerator
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.ports.text import Batch
from bertgan.ports.generator import Update

second = jax.devices("cpu")[1]
with jax.transfer_guard_device_to_device("disallow_explicit"):
    model = JaxGenerator(pathlib.Path(sys.argv[1]), second, "float32", "float32")
    batch = Batch(np.full((1, 4), 5), np.array([4]))
    proposal = propose(model, batch, np.array([[1]]), 1)
    model.learn([with_gradient(proposal, np.ones((1, 1, 1)))], Update(0.1, 1, (0.9, 0.9), 0, 1))
    model.restore(model.state())
assert {device for array in jax.live_arrays() for device in array.devices()} == {second}
"""


@pytest.mark.slow
def test_training_on_the_second_device_puts_nothing_on_the_first(toy_bert):
    command = [sys.executable, "-c", _ON_THE_SECOND_DEVICE, toy_bert]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    child = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
