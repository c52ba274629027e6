"""Training on a CPU keeps the memory that it frees, until the model is deleted."""

import platform
import subprocess
import sys

import pytest

_SCRIPT = """
import gc, pathlib, sys, psutil
from bertgan.backends.jax import JaxBackend

megabytes = lambda: psutil.Process().memory_info().rss / 2**20
model = JaxBackend("cpu", "float32").generator(pathlib.Path(sys.argv[1]))
before = megabytes()
assert len([bytearray(8 * 2**20) for _ in range(40)]) == 40
assert megabytes() > before + 250
del model
gc.collect()
assert megabytes() < before + 50
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's allocator is tuned")
def test_freed_memory_stays_until_the_model_goes(toy_bert):
    command = [sys.executable, "-c", _SCRIPT, toy_bert]
    child = subprocess.run(command, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
