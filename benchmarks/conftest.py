"""Runs each workload in a process of its own, on randomly initialised models."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from benchmarks import worker, workloads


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
        child.submit(workloads.save_models, folder).result()
    if pytestconfig.getoption("--rehearsal"):
        for path in folder.glob("*/config.json"):
            config = json.loads(path.read_text("utf-8"))
            depth = {key: 2 for key in ("num_hidden_layers", "n_layer") if key in config}
            path.write_text(json.dumps(config | depth), "utf-8")
    return folder


@pytest.fixture
def measure(benchmark, tmp_path, pytestconfig):
    def run(build, *arguments, rounds=5):
        if pytestconfig.getoption("--rehearsal"):
            rounds, benchmark.extra_info["rehearsal"] = 1, True
        with process() as child:
            child.submit(worker.prepare, tmp_path, build, arguments).result()
            benchmark.pedantic(lambda: child.submit(worker.run).result(), rounds=rounds)
            benchmark.extra_info.update(child.submit(worker.report).result())

    return run
