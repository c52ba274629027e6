"""What a CPU can prove of the step that a GPU compiles."""

import shutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertForMaskedLM

from bertgan.backends.shapes import Shape
from bertgan.backends.torch import TorchBackend, compiled, products
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.errors import OutOfMemory
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch
from tests import gpus
from tests.hand_plans import plan_of, run
from tests.toys import CLS, MASK, SEP

LARGE = [16, 9, 5] * 100


@pytest.fixture
def as_on_a_gpu(monkeypatch, toy_bert):
    """A generator, its plain sampler, and one that pads and compiles as a GPU's does."""
    monkeypatch.setattr(products, "onednn_serves", lambda weight: False)
    generator = TorchBackend("cpu", "float32").generator(toy_bert)
    plain = generator.sampler()
    monkeypatch.setattr(compiled, "compilable", lambda model: True)
    monkeypatch.setattr(compiled, "COMPILER", compiled.Compiler())
    monkeypatch.setattr(compiled, "_WORK_THAT_REPAYS", 2_000_000)
    recorded = gpus.pretend_to_record(monkeypatch)
    yield SimpleNamespace(
        generator=generator, plain=plain, tuned=generator.sampler(), recorded=recorded
    )
    torch.compiler.reset()


@pytest.fixture
def gpu(as_on_a_gpu, monkeypatch):
    """The same, with a compiler that keeps its graphs and runs them as they are, or raises."""
    gpu, compile_ = as_on_a_gpu, torch.compile
    gpu.graphs, gpu.error = [], None

    def backend(graph, inputs):
        gpu.graphs.append(graph)
        if gpu.error:
            raise gpu.error
        return graph.forward

    monkeypatch.setattr(torch, "compile", partial(compile_, backend=backend))
    return gpu


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "bertgan"]


def long_plan(lengths, **how):
    return plan_of(lengths, steps=500, **how)


def test_small_jobs_replay_graphs_and_padding_changes_no_token(gpu):
    first_command = plan_of([14, 9, 16], steps=25, sites=5, top_ks=(None, 3))
    fills = [plan_of([3 + n % 14], steps=1 + n % 4, sites=1 + n % 3) for n in range(60)]
    for plan in first_command, *fills:
        assert run(gpu.tuned, plan) == run(gpu.plain, plan)
    assert (len(gpu.recorded), gpu.graphs) == (3, [])


def test_a_graph_follows_training(gpu):
    plan = plan_of([9, 6, 7], steps=30)
    before = run(gpu.tuned, plan)
    batch = Batch(np.array([[CLS, MASK, SEP]]), np.array([3]))
    proposal = propose(gpu.generator, batch, np.array([[1]]), 1)
    gpu.generator.learn(
        [with_gradient(proposal, np.ones((1, 1, 1)))], Update(0.1, 1e-8, (0.9, 0.999), 0, 1)
    )
    assert before != run(gpu.tuned, plan) == run(gpu.plain, plan)
    assert len(gpu.recorded) == 1


def test_one_stage_of_the_thesis_is_worth_compiling_and_a_tenth_of_it_is_not():
    shape = Shape(1024, 42, 1)
    assert [compiled.Compiler().chooses(0, shape, 10, steps) for steps in (500, 50)] == [
        True,
        False,
    ]


def test_short_plans_compile_once_their_work_adds_up():
    compiler, shape = compiled.Compiler(), Shape(1024, 42, 1)
    assert [compiler.chooses(0, shape, 200, 200) for _ in range(4)] == [False, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize("layers", [2, 5])
def test_any_number_of_layers_share_one_program_of_fixed_shapes(gpu, layers, tmp_path):
    shape = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "vocab_size": 12}
    BertForMaskedLM(BertConfig(num_hidden_layers=layers, **shape)).save_pretrained(tmp_path)
    sampler = TorchBackend("cpu", "float32").sampler(tmp_path)
    for lengths in LARGE, [16, 13] * 152:
        run(sampler, long_plan(lengths), 0, 2)
    assert len(gpu.graphs) == 2  # the layer, and the drawing
    values = [node.meta.get("example_value") for each in gpu.graphs for node in each.graph.nodes]
    # A value read back to the host, or a size that depends on one, would be symbolic.
    assert not any(isinstance(v, torch.SymInt | torch.SymFloat | torch.SymBool) for v in values)
    sizes = [size for v in values if isinstance(v, torch.Tensor) for size in v.shape]
    assert {type(size) for size in sizes} == {int}


def test_a_large_batch_of_equal_lengths_has_no_padding_and_no_mask(gpu):
    seen, plan = [], plan_of([14] * 300, steps=1)
    gpu.tuned._model.register_forward_pre_hook(lambda _, x: seen.append((x[0].shape[1], x[1])))
    assert run(gpu.tuned, plan) == run(gpu.plain, plan)
    assert seen == [(14, None)]


@pytest.mark.slow
def test_a_ninth_shape_compiles_and_those_beyond_the_limit_run_uncompiled(gpu, monkeypatch, caplog):
    monkeypatch.setattr(compiled, "_MOST_SHAPES", 9)
    for rows in range(288, 513, 32), range(576, 800, 64):
        for plan in (long_plan([16] * each) for each in rows):
            assert run(gpu.tuned, plan, 0, 1) == run(gpu.plain, plan, 0, 1)
    assert (len(gpu.graphs), warnings(caplog)) == (2 * 9, [])


@pytest.mark.slow
def test_without_a_compiler_sampling_goes_on_and_says_so_once(gpu, caplog):
    gpu.error = RuntimeError("Failed to find C compiler")
    for plan in long_plan(LARGE), long_plan([5] * 2000):
        assert run(gpu.tuned, plan, 0, 4) == run(gpu.plain, plan, 0, 4)
    [warning] = warnings(caplog)
    assert warning.startswith("Warning: Sampling goes on uncompiled")
    assert len(gpu.graphs) == 1


@pytest.mark.slow
def test_running_out_of_memory_does_not_give_compiling_up(gpu):
    gpu.error, plan = torch.OutOfMemoryError("CUDA out of memory."), long_plan(LARGE)
    with pytest.raises(OutOfMemory):
        run(gpu.tuned, plan, 0, 1)
    gpu.error = None
    assert run(gpu.tuned, plan, 0, 1) == run(gpu.plain, plan, 0, 1)
    assert len(gpu.graphs) == 3


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs g++ to compile for a CPU")
def test_inductors_own_kernels_draw_the_same_tokens(as_on_a_gpu, caplog):
    # Among other things, the noise's int32 arithmetic must still wrap around.
    plan = long_plan(LARGE, sites=3, top_ks=(None, 3))
    steps = 498, 502
    assert run(as_on_a_gpu.tuned, plan, *steps) == run(as_on_a_gpu.plain, plan, *steps)
    assert compiled.COMPILER._programs
    assert not warnings(caplog)


@pytest.mark.gpu
@pytest.mark.parametrize(("rows", "programs"), [(60, 0), (300, 2)])
def test_a_gpu_compiles_and_draws_nearly_the_same_tokens(
    toy_bert, monkeypatch, caplog, pytestconfig, rows, programs
):
    if not torch.cuda.is_available():
        gpus.missing("PyTorch sees no GPU.", pytestconfig)
    gpus.need_bfloat16("cuda")
    monkeypatch.setattr(compiled, "COMPILER", compiled.Compiler())
    sampler = TorchBackend("cuda", "bfloat16").sampler(toy_bert)
    plan = plan_of([16, 9, 5] * (rows // 3), steps=5, top_ks=(None,))
    expected = np.array(run(sampler, plan))
    monkeypatch.setattr(compiled, "_WORK_THAT_REPAYS", 0)
    for _ in range(6):
        assert (run(sampler, plan) == expected)[:, :5].mean() > 0.9
    assert (len(compiled.COMPILER._programs), warnings(caplog)) == (programs, [])
