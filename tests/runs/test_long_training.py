"""A step costs the same however many came before it."""

from dataclasses import fields
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.domain import trial
from bertgan.domain.training.trouble import troubles


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="counts bytes as Linux does")
def test_each_record_is_written_once(tmp_path, monkeypatch):
    steps, store, ticks = 3000, RunFolder(tmp_path), count()
    store.begin({}, {})
    monkeypatch.setattr(trial, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    calls = []
    monkeypatch.setattr(store, "save_snapshot", lambda *_: calls.append(None))
    monkeypatch.setattr(store, "add_time", lambda task, seconds: calls.append(seconds))
    records = ({"step": step, "fake_diversity": 1.0} for step in range(1, steps + 1))
    training = SimpleNamespace(parts={}, run=lambda *_: records, generator=None, discriminator=None)
    parts = dict.fromkeys(field.name for field in fields(trial.Trial)) | {"store": store}

    before = psutil.Process().io_counters()
    trial.Trial(**parts).train("training", store, training)
    after = psutil.Process().io_counters()
    moved = after.read_chars + after.write_chars - before.read_chars - before.write_chars
    assert moved < 3 * sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert [record["step"] for record in store.training()] == list(range(1, steps + 1))
    # The time is stored with each snapshot and at the end, and none of it is lost.
    times = [seconds for seconds in calls if seconds is not None]
    assert len(times) == calls.count(None) + 1 < steps / 10
    assert sum(times) == next(ticks) - 1


def test_collapse_is_dated_at_the_first_window_below_half():
    # The windows that end at steps 7 and 8 sum to 3 and 2, and the first sums to 5.
    values = [1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0]
    log = [{"step": step, "fake_diversity": value} for step, value in enumerate(values, 1)]
    [warning] = troubles(log)
    assert "by training step 8:" in warning
    assert not list(troubles(log[:7]))
