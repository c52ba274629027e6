"""Runs each workload in a process of its own, on randomly initialised models."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from benchmarks import worker, workloads


def process():
    # Unlike "spawn", this does not hand the child our own peak of memory.
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    with process() as child:
        child.submit(workloads.save_models, folder).result()
    return folder


@pytest.fixture
def measure(benchmark, tmp_path):
    def run(build, *arguments, rounds=5):
        with process() as child:
            child.submit(worker.prepare, tmp_path, build, arguments).result()
            benchmark.pedantic(lambda: child.submit(worker.run).result(), rounds=rounds)
            benchmark.extra_info.update(child.submit(worker.report).result())

    return run
