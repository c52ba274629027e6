"""Running out of memory, and work that must stay on the device."""

import weakref

import numpy as np
import pytest
import torch

from bertgan.backends.torch import TorchBackend
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.errors import OutOfMemory
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch
from tests.hand_plans import plan_of, run

BACKEND = TorchBackend("cpu", "float32")


def batch_of(rows):
    return Batch(np.full((rows, 12), 5), np.full(rows, 12))


@pytest.fixture
def room_for_two_rows():
    """Layers run out of memory on over 32 tokens. Gives weak references to their inputs."""
    held = []

    def check(layer, inputs):
        if isinstance(layer, torch.nn.LayerNorm) and inputs[0].shape[:-1].numel() > 32:
            held.append(weakref.ref(inputs[0]))
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    with torch.nn.modules.module.register_module_forward_pre_hook(check):
        yield held


@pytest.mark.parametrize("port", ["sampler", "propose", "baseline", "judge"])
def test_a_batch_that_does_not_fit_is_freed_and_a_smaller_one_works(
    room_for_two_rows, toy_bert, toy_gpt2, port
):
    generator, causal = BACKEND.generator(toy_bert), BACKEND.causal(toy_gpt2)
    sampler = generator.sampler()
    call = {
        "sampler": lambda n: run(sampler, plan_of([12] * n)),
        "propose": lambda n: propose(generator, batch_of(n), np.ones((n, 1), int), 3).log_probs,
        "baseline": lambda n: causal.sample(1, np.ones((12 * n, 4), np.int32), 3, 1.0),
        "judge": lambda n: causal.log_probs(batch_of(n)),
    }[port]
    before = call(2)
    with pytest.raises(OutOfMemory) as failure:
        call(4)
    assert failure.value.__context__ is None
    assert [tensor() for tensor in room_for_two_rows] == [None]
    np.testing.assert_array_equal(call(2), before)


@pytest.mark.parametrize("loader", ["sampler", "generator", "causal"])
@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("CUDA error: out of memory", OutOfMemory),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", OutOfMemory),
        ("CUDA error: device-side assert triggered", RuntimeError),
    ],
)
def test_a_model_that_does_not_fit(monkeypatch, toy_bert, toy_gpt2, loader, message, expected):
    def fail(*arguments, **keywords):
        raise RuntimeError(message)

    monkeypatch.setattr(torch.nn.Module, "to", fail)
    monkeypatch.setattr(torch.Tensor, "to", fail)
    with pytest.raises(expected):
        getattr(BACKEND, loader)(toy_gpt2 if loader == "causal" else toy_bert)


@pytest.mark.parametrize(("fraction", "free"), [(1.0, 300 + 150), (0.25, 250 - 50)])
def test_free_memory_counts_cached_blocks_within_the_process_limit(monkeypatch, fraction, free):
    answers = {"mem_get_info": (300, 1000), "memory_reserved": 200, "memory_allocated": 50}
    for name, answer in (answers | {"get_per_process_memory_fraction": fraction}).items():
        monkeypatch.setattr(torch.cuda, name, lambda index, answer=answer: answer)
    backend = TorchBackend("cpu", "float32")
    assert backend.free_memory() == 0
    backend._device = torch.device("cuda:1")
    assert backend.free_memory() == free


def test_a_training_step_reads_nothing_back_until_all_its_work_is_queued(monkeypatch, toy_bert):
    generator, events = BACKEND.generator(toy_bert), []
    proposal = propose(generator, batch_of(1), np.ones((1, 1), int), 1)
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: events.append("update"))
    monkeypatch.setattr(torch.Tensor, "__float__", lambda self: events.append("read") or 1.0)
    monkeypatch.setattr(torch.Tensor, "tolist", lambda self: events.append("read") or [1.0, 1.0])
    generator.learn(
        [with_gradient(proposal, np.ones((1, 1, 1)))], Update(0.1, 1e-8, (0.9, 0.999), 0, 1)
    )
    assert events == ["update", "read"]
