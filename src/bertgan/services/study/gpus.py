"""Sharing a machine's GPUs among trials that separate processes, such as Dask workers, start."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import platformdirs
from filelock import FileLock, Timeout


@contextmanager
def least_busy() -> Iterator[int | None]:
    """Reserve a slot on the GPU with the fewest trials, and yield that GPU's index.

    The index is among the GPUs that this process may use, or ``None`` if there are fewer than two.
    A slot is a locked file, which the system releases if its holder dies.
    """
    if len(names := _visible_gpus()) < 2:
        yield None
        return
    # A cluster's machines often share a home folder.
    folder = platformdirs.user_cache_path("bertgan") / "gpus" / platform.node()
    folder.mkdir(parents=True, exist_ok=True)
    gpu, slot = _first_free([str(folder / name.replace("/", "-")) for name in names])
    try:
        yield gpu
    finally:
        slot.release()


def _first_free(stems: list[str]) -> tuple[int, FileLock]:
    """Lock the first free slot. Every GPU's first slot is tried before any GPU's second."""
    attempts = count()
    while True:
        slot, gpu = divmod(next(attempts), len(stems))
        lock = FileLock(f"{stems[gpu]}.{slot}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return gpu, lock


def _visible_gpus() -> list[str]:
    """Return the GPUs' ids, without a tensor framework, which would take memory on each GPU."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.split(",")
    if not (program := shutil.which("nvidia-smi")):
        return []
    lines = subprocess.run([program, "-L"], capture_output=True, text=True).stdout.splitlines()
    return [str(gpu) for gpu in range(sum(line.startswith("GPU ") for line in lines))]
