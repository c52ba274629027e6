"""What a CPU can prove of the step that a GPU replays."""

import shutil

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from bertgan.backends.torch import TorchBackend, products
from bertgan.backends.torch.compiled import compiled_step
from bertgan.domain.batching import pad
from bertgan.domain.noise import Stream
from bertgan.domain.plans import ORDERS
from bertgan.domain.sampling import run_plan
from bertgan.ports import Update
from tests.fakes import draws
from tests.toys import CLS, MASK, SEP


@pytest.fixture
def compiler(monkeypatch):
    """Traces as for a GPU, whose products are PyTorch's own, and runs the graphs as they are."""
    counter, compile_ = CompileCounterWithBackend("aot_eager"), torch.compile
    monkeypatch.setattr(products, "onednn_serves", lambda weight: False)
    monkeypatch.setattr(
        torch, "compile", lambda f, mode, **how: compile_(f, backend=counter, **how)
    )
    yield counter
    torch.compiler.reset()


def samplers(generator):
    eager, compiled = generator.sampler(), generator.sampler()
    compiled._step = compiled_step()
    return eager, compiled


def sample(sampler, order, lengths, steps=24, **settings):
    samples, how = np.arange(len(lengths)), draws(steps, **{"top_k": 3} | settings)
    plan = ORDERS[order].plan(Stream(0), samples, np.array(lengths), how)
    return run_plan(sampler, plan, lambda share: None).ids.tolist()


@pytest.mark.parametrize("order", ["gibbs", "sweep"])
def test_a_phase_is_one_graph_of_fixed_shapes_that_follows_training(compiler, toy_bert, order):
    generator = TorchBackend("cpu", "bfloat16").generator(toy_bert)
    eager, compiled = samplers(generator)
    before = sample(compiled, order, [9, 6, 7])
    assert before == sample(eager, order, [9, 6, 7])
    assert sample(compiled, order, [6, 9, 8]) == sample(eager, order, [6, 9, 8])

    addresses = [tensor.data_ptr() for tensor in compiled._model.state_dict().values()]
    proposal = generator.propose(pad([[CLS, MASK, SEP]]), np.array([[1]]), 1)
    generator.step([(proposal.handle, np.ones((1, 1, 1)))], Update(0.1, 1e-8, (0.9, 0.999), 0, 1))
    assert (
        before
        != sample(compiled, order, [9, 6, 7])
        == sample(generator.sampler(), order, [9, 6, 7])
    )
    assert addresses == [tensor.data_ptr() for tensor in compiled._model.state_dict().values()]

    assert compiler.frame_count == 2
    for graph in compiler.graphs:
        values = [node.meta.get("example_value") for node in graph.graph.nodes]
        # A value read back to the host, or a size that depends on one, would be symbolic.
        assert not any(isinstance(v, torch.SymInt | torch.SymFloat | torch.SymBool) for v in values)
        sizes = [size for v in values if isinstance(v, torch.Tensor) for size in v.shape]
        assert {type(size) for size in sizes} == {int}


def test_a_ninth_shape_still_compiles(compiler, toy_bert):
    eager, compiled = samplers(TorchBackend("cpu", "bfloat16").generator(toy_bert))
    for length in range(1, 10):
        assert sample(compiled, "gibbs", [length], 1) == sample(eager, "gibbs", [length], 1)
    assert compiler.frame_count == 9


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs g++ to compile for a CPU")
def test_inductors_own_kernels_draw_the_same_tokens(monkeypatch, toy_bert):
    # Among other things, the noise's int32 arithmetic must still wrap around.
    monkeypatch.setattr(products, "onednn_serves", lambda weight: False)
    eager, compiled = samplers(TorchBackend("cpu", "float32").generator(toy_bert))
    assert sample(compiled, "sweep", [9, 6, 7]) == sample(eager, "sweep", [9, 6, 7])
    torch.compiler.reset()
