"""What a CPU can prove of the step that a GPU compiles."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from bertgan.backends.torch import TorchBackend, compiled, products
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.errors import OutOfMemory
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch
from tests import gpus
from tests.hand_plans import plan_of, run
from tests.toys import CLS, MASK, SEP


@pytest.fixture
def as_on_a_gpu(monkeypatch, toy_bert):
    """A generator, its plain sampler, and one that pads and compiles as a GPU's does."""
    monkeypatch.setattr(products, "onednn_serves", lambda weight: False)
    generator = TorchBackend("cpu", "float32").generator(toy_bert)
    plain = generator.sampler()
    monkeypatch.setattr(compiled, "compilable", lambda model: True)
    monkeypatch.setattr(compiled, "COMPILER", compiled.Compiler())
    yield SimpleNamespace(generator=generator, plain=plain, tuned=generator.sampler())
    torch.compiler.reset()


@pytest.fixture
def gpu(as_on_a_gpu, monkeypatch):
    """The same, with a compiler that keeps its graphs and runs them as they are, or raises."""
    gpu, compile_ = as_on_a_gpu, torch.compile
    gpu.graphs, gpu.modes, gpu.error = [], [], None

    def backend(graph, inputs):
        gpu.graphs.append(graph)
        if gpu.error:
            raise gpu.error
        return graph.forward

    def stub(function, mode, **how):
        gpu.modes.append(mode)
        return compile_(function, backend=backend, **how)

    monkeypatch.setattr(torch, "compile", stub)
    return gpu


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "bertgan"]


def long_plan(lengths, **how):
    return plan_of(lengths, steps=20_000, **how)


def test_small_jobs_compile_nothing_and_padding_changes_no_token(gpu):
    first_command = plan_of([14, 9, 16], steps=25, sites=5, top_ks=(None, 3))
    fills = [plan_of([3 + n % 14], steps=1 + n % 4, sites=1 + n % 3) for n in range(60)]
    for plan in first_command, *fills:
        assert run(gpu.tuned, plan) == run(gpu.plain, plan)
        assert not gpu.graphs


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "modes"), [(500, []), (16_000, ["default"])])
def test_a_large_batch_compiles_only_for_very_long_work_and_with_no_cuda_graph(gpu, steps, modes):
    plan = plan_of([16] * 300, steps=steps)
    assert run(gpu.tuned, plan, 0, 1) == run(gpu.plain, plan, 0, 1)
    assert (len(gpu.graphs), gpu.modes) == (len(modes), modes)


@pytest.mark.slow
def test_short_plans_compile_once_their_work_adds_up_even_over_several_samplers(gpu, monkeypatch):
    monkeypatch.setattr(compiled, "_WORK_THAT_REPAYS", 10 * compiled._LEAST_WORK)
    counts = []
    for lengths in [5, 9], [4, 7, 8], [3, 12], [6, 2]:
        plan = plan_of(lengths, steps=4)
        assert run(gpu.generator.sampler(), plan) == run(gpu.plain, plan)
        counts.append(len(gpu.graphs))
    assert counts == [0, 0, 1, 1]


@pytest.mark.slow
def test_one_graph_of_fixed_shapes_serves_near_sizes_and_follows_training(gpu):
    for lengths, sites in ([9, 6, 7], 1), ([5, 12], 3), ([4, 3, 16, 8, 8], 2):
        plan = long_plan(lengths, sites=sites)
        assert (before := run(gpu.tuned, plan, 0, 8)) == run(gpu.plain, plan, 0, 8)

    addresses = [tensor.data_ptr() for tensor in gpu.tuned._model.state_dict().values()]
    batch = Batch(np.array([[CLS, MASK, SEP]]), np.array([3]))
    proposal = propose(gpu.generator, batch, np.array([[1]]), 1)
    gpu.generator.learn(
        [with_gradient(proposal, np.ones((1, 1, 1)))], Update(0.1, 1e-8, (0.9, 0.999), 0, 1)
    )
    assert before != run(gpu.tuned, plan, 0, 8) == run(gpu.plain, plan, 0, 8)
    assert addresses == [tensor.data_ptr() for tensor in gpu.tuned._model.state_dict().values()]

    [graph] = gpu.graphs
    values = [node.meta.get("example_value") for node in graph.graph.nodes]
    # A value read back to the host, or a size that depends on one, would be symbolic.
    assert not any(isinstance(v, torch.SymInt | torch.SymFloat | torch.SymBool) for v in values)
    sizes = [size for v in values if isinstance(v, torch.Tensor) for size in v.shape]
    assert {type(size) for size in sizes} == {int}


@pytest.mark.slow
def test_a_ninth_shape_compiles_and_those_beyond_the_limit_run_uncompiled(gpu, monkeypatch, caplog):
    monkeypatch.setattr(compiled, "_MOST_SHAPES", 9)
    with torch._dynamo.config.patch(accumulated_cache_size_limit=10):
        for rows, sites in product([8, 16, 32, 64], [4, 8, 16]):
            plan = long_plan([16] * rows, sites=sites)
            assert run(gpu.tuned, plan, 0, 1) == run(gpu.plain, plan, 0, 1)
    assert (len(gpu.graphs), warnings(caplog)) == (9, [])


@pytest.mark.slow
def test_without_a_compiler_sampling_goes_on_and_says_so_once(gpu, caplog):
    gpu.error = RuntimeError("Failed to find C compiler")
    for plan in long_plan([9, 6]), long_plan([5] * 20):
        assert run(gpu.tuned, plan, 0, 4) == run(gpu.plain, plan, 0, 4)
    [warning] = warnings(caplog)
    assert warning.startswith("Warning: Sampling goes on uncompiled")
    assert len(gpu.graphs) == 1


@pytest.mark.slow
def test_running_out_of_memory_does_not_give_compiling_up(gpu):
    gpu.error, plan = torch.OutOfMemoryError("CUDA out of memory."), long_plan([9, 6])
    with pytest.raises(OutOfMemory):
        run(gpu.tuned, plan, 0, 1)
    gpu.error = None
    assert run(gpu.tuned, plan, 0, 1) == run(gpu.plain, plan, 0, 1)
    assert len(gpu.graphs) == 2


@pytest.mark.slow
def test_only_the_main_thread_replays_cuda_graphs(gpu):
    plan = long_plan([9, 6])
    with ThreadPoolExecutor(1) as pool:
        elsewhere = pool.submit(run, gpu.tuned, plan, 0, 2).result()
    assert gpu.modes == ["default"]
    assert run(gpu.tuned, plan, 0, 2) == elsewhere
    assert gpu.modes == ["default", "reduce-overhead"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs g++ to compile for a CPU")
def test_inductors_own_kernels_draw_the_same_tokens(as_on_a_gpu, caplog):
    # Among other things, the noise's int32 arithmetic must still wrap around.
    plan = long_plan([9, 6, 7], sites=3, top_ks=(None, 3))
    steps = 19_990, 20_010
    assert run(as_on_a_gpu.tuned, plan, *steps) == run(as_on_a_gpu.plain, plan, *steps)
    assert compiled.COMPILER._programs
    assert not warnings(caplog)


@pytest.mark.gpu
@pytest.mark.parametrize(("rows", "mode"), [(60, "reduce-overhead"), (300, "default")])
def test_a_gpu_compiles_and_draws_nearly_the_same_tokens(
    toy_bert, monkeypatch, caplog, pytestconfig, rows, mode
):
    if not torch.cuda.is_available():
        gpus.missing("PyTorch sees no GPU.", pytestconfig)
    gpus.need_bfloat16("cuda")
    monkeypatch.setattr(compiled, "COMPILER", compiled.Compiler())
    sampler = TorchBackend("cuda", "bfloat16").sampler(toy_bert)
    plan = plan_of([16, 9, 5] * (rows // 3), steps=5, top_ks=(None,))
    expected = np.array(run(sampler, plan))
    monkeypatch.setattr(compiled, "_WORK_THAT_REPAYS", 0)
    for _ in range(2):
        assert (run(sampler, plan) == expected)[:, :5].mean() > 0.9
    assert (list(compiled.COMPILER._programs), warnings(caplog)) == ([mode], [])
