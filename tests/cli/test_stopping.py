"""However a run is stopped, it goes on to the files of one that never was."""

import json
import resource
import signal
import subprocess
import sys

import pytest

from bertgan import BertganError, Experiment
from tests.processes import checksums, start, wait_for

pytestmark = pytest.mark.slow

KILLED = """
import json, os, signal, sys
from bertgan import Experiment

settings, out, fatal_task, fatal_share = json.loads(sys.argv[1])

def progress(task, done, total):
    print(json.dumps([task, done / total]), flush=True)
    if task == fatal_task and done / total > fatal_share:
        os.kill(os.getpid(), signal.SIGKILL)

Experiment.from_preset("tiny", **settings).run(out, progress=progress)
"""
# Where each process dies: in a task, once more than this share of it is done.
DEATHS = [
    ("baseline", 0.6),
    ("before", 0.6),
    ("training", 0.2),
    ("validation 1", 0),
    ("training", 0.9),
    ("after", 0.6),
    ("perplexity", 0),
]


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_the_tiny_preset_survives_sigkill_in_every_stage(backend, tmp_path):
    settings = {
        "backend": backend,
        "device": "cpu",
        "sampling": {"count": 8, "batch_size": 4, "length": 10},
    }
    experiment, earlier = Experiment.from_preset("tiny", **settings), set()
    for task, share in DEATHS:
        job = json.dumps([settings, str(tmp_path / "killed"), task, share])
        done = subprocess.run([sys.executable, "-c", KILLED, job], capture_output=True, check=False)
        assert done.returncode == -signal.SIGKILL, done.stderr
        firsts = dict(reversed([json.loads(line) for line in done.stdout.splitlines()]))
        # No stage that an earlier process had begun starts again from nothing.
        assert all(firsts[stage] > 0 for stage in earlier & firsts.keys())
        earlier |= firsts.keys() & {"baseline", "before", "training", "after"}
    for name in "killed", "whole":
        experiment.run(tmp_path / name, progress=False)
    assert checksums(tmp_path / "killed") == checksums(tmp_path / "whole")
    assert "generator/model.safetensors" in checksums(tmp_path / "killed")
    assert not (tmp_path / "killed/snapshot.npz").exists()


@pytest.fixture(scope="module")
def long(toy_settings, tmp_path_factory):
    experiment = Experiment(**toy_settings, **{"training.epochs": 30})
    return experiment.run(tmp_path_factory.mktemp("long"), progress=False).folder


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_in_training(bertgan, long, tmp_path, number):
    command = "run", long / "config.toml", "--out", tmp_path
    # A shell's background jobs inherit an ignored SIGINT, but not a handled one.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = start(*command)
    signal.signal(signal.SIGINT, earlier)
    wait_for((tmp_path / "snapshot.npz").exists, process)
    process.send_signal(number)
    _, errors = process.communicate()
    assert process.returncode == 128 + number
    assert "Run the same command to go on" in errors
    assert "Traceback" not in errors
    assert bertgan(*command).status == 0
    assert checksums(tmp_path) == checksums(long)


def test_two_processes_on_one_folder(long, tmp_path):
    pair = [start("run", long / "config.toml", "--out", tmp_path) for _ in range(2)]
    ends = sorted((process.communicate()[1], process.returncode)[::-1] for process in pair)
    assert ends[0][0] == 0
    assert ends[1][0] == 0 or "Another process" in ends[1][1]
    assert checksums(tmp_path) == checksums(long)


@pytest.mark.parametrize(
    ("task", "share", "room", "file"),
    [
        ("before", 0.5, 10, "before.txt"),
        ("training", 0, 1000, "snapshot.npz"),
        ("training", 1, 1000, "training.jsonl"),
    ],
)
def test_a_full_disk(long, tmp_path, task, share, room, file):
    experiment = Experiment.from_file(long / "config.toml")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(now, done, total):
        if now == task and done / total >= share:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))

    try:
        with pytest.raises(BertganError, match=f"Cannot write .*{file}"):
            experiment.run(tmp_path, progress=fill)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.rglob("*.unfinished"))
    experiment.run(tmp_path, progress=False)
    assert checksums(tmp_path) == checksums(long)


def test_a_damaged_snapshot_is_named_and_can_be_deleted(long, tmp_path):
    experiment = Experiment.from_file(long / "config.toml")

    def stop(task, done, total):
        if task == "training" and done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        experiment.run(tmp_path, progress=stop)
    snapshot = tmp_path / "snapshot.npz"
    (tmp_path / ".snapshot.npz.0a1b2c3d.unfinished").write_text("left by a killed process")
    snapshot.write_bytes(snapshot.read_bytes()[:-100])
    with pytest.raises(BertganError, match=r"snapshot\.npz is damaged"):
        experiment.run(tmp_path, progress=False)
    snapshot.unlink()
    experiment.run(tmp_path, progress=False)
    assert checksums(tmp_path) == checksums(long)
