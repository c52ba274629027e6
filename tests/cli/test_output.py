"""What the command prints, whatever it is given and wherever the output goes."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest


def test_the_version_is_the_projects(bertgan):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    done = bertgan("--version")
    assert (done.status, done.out) == (0, f"bertgan {project['project']['version']}\n")


def test_bytes_that_are_not_utf8_in_an_argument_are_refused(bertgan):
    done = bertgan("fill", "caf\udce9 [MASK]")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert r"caf\xe9 [MASK]' is not UTF-8" in done.err


def test_an_escape_code_in_an_error_is_spelled_out(bertgan):
    assert r"Cannot read \u001b[2J.txt" in bertgan("score", "\x1b[2J.txt").err


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_full_disk_is_a_one_line_error(tmp_path, options):
    (tmp_path / "a.txt").write_text("a b c d e\na b c d f\n")
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "bertgan", "score", tmp_path / "a.txt", *options]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    [error] = [line for line in done.stderr.splitlines() if "rows read" not in line]
    assert done.returncode == 2
    assert error.startswith("Error: Cannot write the output: No space left")
