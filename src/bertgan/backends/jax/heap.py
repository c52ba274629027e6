"""Keeps the memory that one training step frees for the next."""

import ctypes
import platform
import weakref

# The numbers of two settings in glibc's malloc.h, and the most that it allows for the second.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _LARGEST_IN_HEAP = -1, -3, 32 * 2**20


def keep_freed_memory(learner: object) -> None:
    """For the whole process. What is free goes back to the system when ``learner`` is deleted.

    glibc would return a step's gradients and activations at once, and the next step would then
    spend a tenth of its time on page faults.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, _LARGEST_IN_HEAP)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        weakref.finalize(learner, libc.malloc_trim, 0)
