"""How much memory a device has left, and what happens when it has none."""

import gc
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import jax

from bertgan.errors import OutOfMemory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_EXHAUSTED = re.compile("RESOURCE_EXHAUSTED|out[ _]of[ _]memory", re.IGNORECASE)
# JAX's "platform" allocator keeps no statistics.
_UNKNOWN = 8 * 2**30


def total_memory(device: jax.Device) -> int:
    """The bytes that JAX may use on a GPU, or 0 on a CPU."""
    if device.platform == "cpu":
        return 0
    return int((device.memory_stats() or {}).get("bytes_limit", _UNKNOWN))


def free_memory(device: jax.Device) -> int:
    """The bytes that this process can still take on a GPU, or 0 on a CPU."""
    return max(0, total_memory(device) - int((device.memory_stats() or {}).get("bytes_in_use", 0)))


def exhausted(error: Exception) -> bool:
    """Whether the error says that memory ran out."""
    return bool(_EXHAUSTED.search(str(error)))


def reports_memory(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Raise ``OutOfMemory`` in place of JAX's errors, with the failed call's arrays freed."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except (RuntimeError, ValueError) as error:  # a cached program raises the second
            if not exhausted(error):
                raise
        # Raised out here, it has no link to the first error, whose frames hold the arrays.
        gc.collect()
        raise OutOfMemory("The device ran out of memory.")

    return guarded
