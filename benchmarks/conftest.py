"""Runs each workload in a process of its own, on randomly initialised models."""

import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from benchmarks import peers, trial, worker, workloads, writers


def pytest_addoption(parser):
    parser.addoption(
        "--rehearsal",
        action="store_true",
        help="Run each benchmark once, on models of two layers. The results cannot be published.",
    )


def process():
    # Unlike "spawn", this does not hand the child our own peak of memory.
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


@pytest.fixture(scope="session")
def models(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("models")
    with process() as child:
        for module in workloads, writers, trial:
            child.submit(module.save_models, folder).result()
    if pytestconfig.getoption("--rehearsal"):
        for path in folder.glob("*/config.json"):
            config = json.loads(path.read_text("utf-8"))
            keys = "num_hidden_layers", "n_layer", "num_layers", "num_decoder_layers"
            depth = {key: 2 for key in keys if key in config}
            path.write_text(json.dumps(config | depth), "utf-8")
    return folder


@pytest.fixture(scope="session")
def hardware():
    with process() as child:
        return child.submit(worker.hardware).result()


@pytest.fixture(scope="session")
def cpu_only(hardware):
    if hardware["gpu"]:
        pytest.skip("This row is for a machine with no GPU")


@pytest.fixture(scope="session")
def exported(cpu_only, models):
    """The models, with BERT in ONNX's format too."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        pytest.skip('The peers need the extra peers: pip install ".[peers]"')
    with process() as child:
        child.submit(peers.export, models).result()
    return models


@pytest.fixture(scope="class")
def contest():
    """Workloads that wait for the rest of their class, and then take their rounds in turn.

    A machine whose speed drifts then slows them all alike.
    """
    waiting = []
    yield waiting
    with ExitStack() as children:
        for child, stats, _ in waiting:
            children.enter_context(child)
            stats.stats.data.clear()
        for number in range(max((rounds for *_, rounds in waiting), default=0)):
            for child, stats, rounds in waiting:
                if number < rounds:
                    start = time.perf_counter()
                    child.submit(worker.run).result()
                    stats.update(time.perf_counter() - start)


@pytest.fixture
def measure(benchmark, contest, hardware, tmp_path, pytestconfig):
    def run(build, *arguments, rounds=5):
        if "bfloat16" in arguments and not hardware["bfloat16"]:
            pytest.skip("The device has no bfloat16 instructions")
        if rehearsal := pytestconfig.getoption("--rehearsal"):
            benchmark.extra_info["rehearsal"] = True
        with ExitStack() as alone:
            child = alone.enter_context(process())
            child.submit(worker.prepare, tmp_path, build, arguments).result()
            # A GPU has no room for several workloads, and the kit records each result at once.
            at_once = pytestconfig.pluginmanager.hasplugin("benchmarks.kit.recorder")
            if hardware["gpu"]:
                at_once, rounds = True, 1  # its rounds hardly differ
            now = rounds if at_once and not rehearsal else 1
            benchmark.pedantic(lambda: child.submit(worker.run).result(), rounds=now)
            benchmark.extra_info.update(child.submit(worker.report).result())
            if not at_once:
                alone.pop_all()
                contest.append((child, benchmark.stats, 1 if rehearsal else rounds))

    return run
