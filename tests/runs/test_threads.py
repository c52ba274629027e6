"""Two threads each run an experiment."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from bertgan import Experiment, write_report
from tests.runs.stopping import contents

TOGETHER = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from bertgan import Experiment

settings, outs = json.loads(sys.argv[1]), sys.argv[2:]
with ThreadPoolExecutor(2) as threads:
    list(threads.map(Experiment(**settings).run, outs[:2]))
Experiment(**settings).run(outs[2])
"""


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_in_a_new_process_both_give_a_lone_runs_files(toy_settings, tmp_path, backend):
    settings = toy_settings | {"backend": backend}
    outs = [tmp_path / name / "run" for name in ("first", "second", "later")]
    command = [sys.executable, "-c", TOGETHER, json.dumps(settings), *outs]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    alone = Experiment(**settings).run(tmp_path / "run", progress=False).folder
    for out in outs:
        assert contents(out) | {"manifest.json": 0} == contents(alone) | {"manifest.json": 0}


def test_reports_drawn_at_once_leave_matplotlib_as_it_was(whole, tmp_path, monkeypatch):
    monkeypatch.setitem(matplotlib.rcParams, "svg.fonttype", "path")

    def draw(name):
        return write_report(whole.folder, out=tmp_path / name).read_bytes()

    alone = draw("alone")
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(draw, "ab")) == [alone] * 2
    assert matplotlib.rcParams["svg.fonttype"] == "path"
