"""Shares a machine's GPUs among trials that separate processes start, as Dask's workers do."""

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
    """Hold a place on the GPU with the fewest trials. ``None`` if there is no choice to make.

    The number counts the GPUs that this process may use. A place is a locked file, which the
    system frees if its holder dies.
    """
    if len(names := _allowed()) < 2:
        yield None
        return
    # A cluster's machines often share a home folder.
    folder = platformdirs.user_cache_path("bertgan") / "gpus" / platform.node()
    folder.mkdir(parents=True, exist_ok=True)
    gpu, place = _first_free([str(folder / name.replace("/", "-")) for name in names])
    try:
        yield gpu
    finally:
        place.release()


def _first_free(stems: list[str]) -> tuple[int, FileLock]:
    """Every GPU's first place is tried before any GPU's second."""
    turns = count()
    while True:
        place, gpu = divmod(next(turns), len(stems))
        lock = FileLock(f"{stems[gpu]}.{place}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return gpu, lock


def _allowed() -> list[str]:
    """The GPUs' names. A framework is not asked, since it would take memory on each of them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.split(",")
    if not (program := shutil.which("nvidia-smi")):
        return []
    lines = subprocess.run([program, "-L"], capture_output=True, text=True).stdout.splitlines()
    return [str(gpu) for gpu in range(sum(line.startswith("GPU ") for line in lines))]
