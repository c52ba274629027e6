"""After ``bertgan download``, a run needs no network."""

import os
import socket
from pathlib import Path

import pytest

from tests.processes import start

pytestmark = pytest.mark.slow

SMALL = ["tiny", "--set=baseline.model=none", "--set=scoring.judge=none", "--set=sampling.count=2"]


@pytest.fixture
def no_network(monkeypatch):
    """A hub that refuses every connection."""
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{unanswered.getsockname()[1]}"}


def test_a_run_fails_offline_before_the_download_and_works_after(no_network, tmp_path):
    def command(environment, *arguments):
        process = start(*arguments, env=environment | {"HF_HUB_CACHE": str(tmp_path / "cache")})
        return *process.communicate(), process.returncode

    run = "run", *SMALL, "--out", tmp_path / "run"
    _, errors, status = command(no_network, *run)
    assert status == 2
    assert "Check the name and the network" in errors
    listing, _, status = command(os.environ, "download", *SMALL)
    paths = dict(line.split("\t") for line in listing.splitlines())
    assert list(paths) == ["starter", "google/bert_uncased_L-2_H-128_A-2"]
    assert all(Path(path).exists() for path in paths.values())
    _, errors, status = command(no_network, *run)
    assert status == 0, errors
