"""Settings that apply to a whole process.

Only bertgan's own processes make them: the command, and a study's trials. As a library, bertgan
leaves its caller's process as it found it.
"""

import ctypes
import os
import platform
from threading import Event

import platformdirs

_claimed = Event()
# These are the numbers of two settings in glibc's malloc.h, and the second's maximum value.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _LARGEST_IN_HEAP = -1, -3, 32 * 2**20


def claim() -> None:
    """Tune this process for bertgan. Call it before a backend is imported."""
    _claimed.set()
    defaults = {
        # By default, oneDNN and PyTorch each cache kernels for the last 1,024 matrix shapes.
        "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "48",
        "LRU_CACHE_CAPACITY": "48",
        # On Linux, PyTorch then asks for huge pages, which spares large tensors most page faults.
        "THP_MEM_ALLOC_ENABLE": "1",
        "JAX_COMPILATION_CACHE_DIR": str(platformdirs.user_cache_path("bertgan") / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def share_cores() -> None:
    """Make idle OpenMP threads sleep, and not spin. Call it before PyTorch is imported.

    If another program has a core, spinning threads make training twice as slow. Waking them costs
    training next to nothing, but it slows a pass over one short text by a quarter.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def claimed() -> bool:
    """Return whether this process is bertgan's own, so that a backend may tune it too."""
    return _claimed.is_set()


def keep_freed_memory() -> None:
    """Make glibc keep the memory that one training step frees for the next, if the process is ours.

    glibc would return a step's gradients and activations to the system at once, and the next step
    would spend a tenth of its time on page faults.
    """
    if claimed() and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, _LARGEST_IN_HEAP)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
