"""Training on a CPU keeps the memory that it frees, until the model is deleted."""

import platform
import subprocess
import sys

import pytest

_SCRIPT = """
import gc, pathlib, sys, psutil
from bertgan import Experiment
from bertgan.bootstrap import load_backend

megabytes = lambda: psutil.Process().memory_info().rss / 2**20
backend = load_backend(Experiment(backend=sys.argv[1], device="cpu").config)
model = backend.generator(pathlib.Path(sys.argv[2]))
before = megabytes()
assert len([bytearray(8 * 2**20) for _ in range(40)]) == 40
assert megabytes() > before + 250
del model
gc.collect()
assert megabytes() < before + 50
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's allocator is tuned")
@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_freed_memory_stays_until_the_model_goes(backend, toy_bert):
    command = [sys.executable, "-c", _SCRIPT, backend, toy_bert]
    child = subprocess.run(command, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
