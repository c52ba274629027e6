"""The GPU tests fail, skip and compare for the right reasons. None of this needs a GPU."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests import gpus


@dataclass
class Stage:
    scores: dict


def outcome(loss=0.5, score=20.0, weight=1.0, text="a b", step=1000000):
    weights = np.array([0, weight], np.float32)
    return [text], Stage({"bleu": score, "judge": None}), [{"step": step, "loss": loss}], weights


@pytest.mark.parametrize("change", [{"loss": 0.5 + 1e-15}, {"score": 20.001}, {"weight": 1.000001}])
def test_rounding_is_forgiven_on_a_gpu_alone(change):
    gpus.assert_repeats(outcome(**change), outcome(**change), "cpu")
    gpus.assert_repeats(outcome(**change), outcome(), "cuda")
    with pytest.raises(AssertionError):
        gpus.assert_repeats(outcome(**change), outcome(), "cpu")


@pytest.mark.parametrize(
    "other",
    [
        outcome(loss=0.505),
        outcome(score=np.nan),
        outcome(weight=1.01),
        outcome(text="a c"),
        outcome(step=1000001),
        outcome()[:3],
    ],
)
def test_more_than_rounding_fails_on_a_gpu_too(other):
    with pytest.raises(AssertionError):
        gpus.assert_repeats(other, outcome(), "cuda")


@pytest.mark.parametrize(
    ("device", "card", "skips"), [("cuda", 7, 1), ("cuda", 8, 0), ("cpu", 7, 0)]
)
def test_bfloat16_is_asked_only_of_a_card_that_has_it(monkeypatch, device, card, skips):
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: (card, 5))
    skipped = []
    monkeypatch.setattr(pytest, "skip", skipped.append)
    gpus.need_bfloat16(device)
    assert len(skipped) == skips


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
@pytest.mark.parametrize(
    ("torch", "jax", "listing", "visible", "expected"),
    [
        (True, "cpu", "", "0", "PyTorch sees a GPU"),
        (False, "gpu", "", "0", "JAX sees a GPU"),
        (False, "cpu", "GPU 0: Tesla T4", "0", "nvidia-smi lists a GPU"),
        (False, "cpu", "GPU 0: Tesla T4", "", None),
        (False, "cpu", "No devices were found", "0", None),
    ],
)
def test_either_framework_or_the_driver_shows_a_gpu(
    monkeypatch, tmp_path, torch, jax, listing, visible, expected
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: torch)
    monkeypatch.setattr("jax.default_backend", lambda: jax)
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {listing}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.evidence() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("torch_sees", "options", "expected"),
    [
        (False, [], "1 skipped"),
        (False, ["--require-gpu"], "But --require-gpu was given"),
        (True, [], "But PyTorch sees a GPU"),
    ],
)
def test_a_gpu_test_skips_only_where_no_gpu_is_expected(torch_sees, options, expected):
    script = (
        f"import pytest, torch; torch.cuda.is_available = lambda: {torch_sees}; "
        "raise SystemExit(pytest.main())"
    )
    chosen = ["tests/contract/test_sampler.py", "-m", "gpu", "-k", "jax and slices"]
    done = subprocess.run(
        [sys.executable, "-c", script, *chosen, *options],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert expected in done.stdout
    assert done.returncode == ("skipped" not in expected)
