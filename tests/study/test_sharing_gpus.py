"""Which GPU a Dask worker gives a trial, on a machine whose GPUs are simulated."""

import os
import subprocess
import sys
from contextlib import ExitStack
from threading import Barrier

import pytest
from distributed import LocalCluster

from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.services.study import jobs, workers
from bertgan.services.study.gpus import least_busy
from bertgan.services.study.jobs import Job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="simulates a Linux machine")


@pytest.fixture(autouse=True)
def three_gpus(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\nfor n in 0 1 2; do echo "GPU $n: T4"; done\n')
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def places(trials):
    with ExitStack() as held:
        return [held.enter_context(least_busy()) for _ in range(trials)]


@pytest.mark.parametrize(
    ("device", "expected"), [("auto", {0, 1, 2}), ("cuda:1", {None}), ("cpu", {None})]
)
def test_the_workers_of_one_machine_use_different_gpus(tmp_path, monkeypatch, device, expected):
    together = Barrier(3)

    def run(self, job, progress=None, gpu=None):
        if job.out:
            together.wait(60)
        return gpu

    monkeypatch.setattr(jobs.ChildProcesses, "run", run)
    folder, settings = StudyFolder(tmp_path / "study"), {"device": device}
    folder.record([1, 2, 3])
    options = {"n_workers": 3, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    with (
        LocalCluster(**options, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        workers.cluster(Job(settings), cluster, folder) as submit,
    ):
        futures = [submit(Job(settings, f"seed-{seed}")) for seed in (1, 2, 3)]
        assert {future.result() for future in futures} == expected


def test_more_trials_than_gpus_share_them_evenly_and_give_them_back():
    assert places(7) == [0, 1, 2, 0, 1, 2, 0]
    assert places(1) == [0]


@pytest.mark.parametrize(
    ("visible", "expected"), [("4,6", [0, 1, 0]), ("2", [None] * 3), ("", [None] * 3)]
)
def test_a_worker_keeps_to_the_gpus_that_it_was_given(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert places(3) == expected


@pytest.mark.slow
def test_another_process_holds_its_gpu_until_it_dies():
    script = (
        "from bertgan.services.study.gpus import least_busy\n"
        "with least_busy() as gpu: input(f'{gpu}\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        assert other.stdout.readline() == "0\n"
        assert places(2) == [1, 2]
        other.kill()
    assert places(1) == [0]
