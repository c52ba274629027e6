"""A real Dask cluster on loopback."""

import subprocess
import sys

import psutil
import pytest
from distributed import LocalCluster

from bertgan import BertganError
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.services.study.jobs import Job
from bertgan.services.study.workers import _on_worker
from tests.processes import checksums, start, wait_for


@pytest.fixture
def cluster():
    """The scheduler's address, and two workers that nothing restarts."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        address = scheduler.scheduler_address
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            wait_for(lambda: len(scheduler.scheduler.workers) == 2, *workers)
            yield address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_losing_a_worker_in_training_changes_nothing(serial, cluster, tmp_path):
    (address, workers), folder = cluster, tmp_path / "study"
    config = serial.folder / "seed-1/config.toml"
    study = start("study", config, "--out", folder, "--seeds=1,2,3", "--scheduler", address)

    def training():
        """A worker whose child holds the lock of a run that has a snapshot."""
        locks = {str(path.with_name(".lock")) for path in folder.glob("seed-*/snapshot.npz")}
        for worker in workers if locks else ():
            for child in psutil.Process(worker.pid).children():
                for file in child.open_files():
                    if file.path in locks:
                        return worker, folder / file.path
        return None

    worker, lock = wait_for(training, study)
    worker.kill()
    assert not lock.with_name("generator").exists()
    _, errors = study.communicate()
    assert study.returncode == 0, errors
    assert "tables/bleu.csv" in checksums(folder)
    assert checksums(folder) == checksums(serial.folder)


def test_a_worker_that_does_not_see_the_folder_says_so(tmp_path):
    with pytest.raises(BertganError, match="a folder that all share"):
        _on_worker(Job({}, str(tmp_path / "seed-1")), StudyFolder(tmp_path))
