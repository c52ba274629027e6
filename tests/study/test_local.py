import shutil
import signal
from threading import Barrier

import psutil
import pytest

from bertgan import BertganError, Experiment, Study
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.services.study import jobs, workers
from bertgan.services.study.jobs import Job
from tests.processes import checksums, start, wait_for


@pytest.fixture
def partial(serial, tmp_path):
    """The command that finishes a study which has only seed 1."""
    shutil.copytree(serial.folder / "seed-1", tmp_path / "study/seed-1")
    return "study", serial.folder / "seed-1/config.toml", "--out", tmp_path / "study"


@pytest.mark.slow
def test_separate_runs_make_the_same_study(bertgan, serial, tmp_path):
    assert (list(serial.trials), serial.failures) == ([1, 2, 3], {})
    assert len({tuple(trial.samples["after"]) for trial in serial.trials.values()}) == 3
    config, folder = serial.folder / "seed-1/config.toml", tmp_path / "study"
    for seed in 3, 1, 2:
        assert bertgan("run", config, "--seed", seed, "--out", folder / f"seed-{seed}").status == 0
    assert bertgan("report", folder).status == 0
    expected = checksums(serial.folder)
    del expected["study.json"]
    assert checksums(folder) == expected


@pytest.mark.slow
def test_a_failed_trial_is_named_and_only_it_is_redone(bertgan, serial, partial, tmp_path):
    folder = tmp_path / "study"
    with RunFolder(folder / "seed-2").locked():
        done = bertgan(*partial, "--seeds", "1,2,3")
    assert done.status == 1
    assert "seed 2 failed. Another process" in done.err
    assert "Missing seeds: 2." in done.err
    assert "Missing seeds: 2." in (folder / "report.html").read_text("utf-8")
    times = {path: path.stat().st_mtime_ns for path in folder.glob("seed-[13]/[!.]*.json")}
    done = bertgan(*partial, "--seeds", "1,2,3")
    assert done.status == 0
    assert "Missing" not in done.err
    assert len(times) == 6
    assert times == {path: path.stat().st_mtime_ns for path in times}
    assert checksums(folder) == checksums(serial.folder)


@pytest.mark.slow
def test_a_trial_that_is_killed_does_not_stop_the_next(partial, tmp_path):
    process = start(*partial, "--seeds", "2,3", "--no-keep-models")
    wait_for((tmp_path / "study/seed-2/snapshot.npz").exists, process)
    [child] = psutil.Process(process.pid).children()
    child.kill()
    assert "seed 2 failed. Its process was killed by signal 9" in process.communicate()[1]
    assert process.returncode == 1
    assert RunFolder(tmp_path / "study/seed-3").finished()
    assert not list(tmp_path.glob("study/seed-3/*/*.safetensors"))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["SIGTERM", "SIGKILL"])
def test_a_stopped_study_leaves_no_process_behind(partial, tmp_path, number):
    process = start(*partial, "--seeds", "2,3")
    wait_for((tmp_path / "study/seed-2/snapshot.npz").exists, process)
    process.send_signal(number)
    # The child shares the pipe of standard error, so this waits for the child too.
    process.communicate()
    assert process.returncode in (128 + signal.SIGTERM, -signal.SIGKILL)
    assert not RunFolder(tmp_path / "study/seed-2").finished()
    assert not (tmp_path / "study/seed-3").exists()


@pytest.mark.slow
def test_a_study_with_other_settings_is_refused_even_for_new_seeds(serial, toy_settings):
    before = checksums(serial.folder)
    with pytest.raises(BertganError, match=r"training\.epochs is 30, not 2"):
        Study(Experiment(**toy_settings), [7]).run(serial.folder)
    assert checksums(serial.folder) == before


def test_each_gpu_has_one_trial_at_a_time(monkeypatch):
    busy, together, used = set(), Barrier(3), []

    class ThreeGpus(jobs.ChildProcesses):
        def run(self, job, progress=None, gpu=None):
            if job.out:
                assert gpu not in busy
                busy.add(gpu)
                used.append(gpu)
                together.wait(60)
                busy.remove(gpu)
            return 3

    monkeypatch.setattr(workers, "ChildProcesses", ThreeGpus)
    with workers.local(Job({"device": "auto"}), None) as submit:
        for future in [submit(jobs.Job({}, "out")) for _ in range(6)]:
            future.result()
    assert sorted(used) == [0, 0, 1, 1, 2, 2]


def test_gpus_are_counted_among_those_that_a_scheduler_allows(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert [jobs._environment(gpu)["CUDA_VISIBLE_DEVICES"] for gpu in range(2)] == ["4", "6"]
