"""How much memory a device has left, and what happens when it has none."""

import gc
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import torch

from bertgan.errors import OutOfMemory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# CUDA itself, its libraries and the CPU's allocator raise a plain RuntimeError.
_EXHAUSTED = re.compile("out of memory|_STATUS_ALLOC_FAILED|DefaultCPUAllocator")


def free_memory(device: torch.device) -> int:
    """The bytes that this process can still take on a GPU, or 0 on a CPU."""
    if device.type != "cuda":
        return 0
    cuda, index = torch.cuda, device.index
    free, total = cuda.mem_get_info(index)
    allowed = int(total * cuda.get_per_process_memory_fraction(index))
    return max(0, min(free + cuda.memory_reserved(index), allowed) - cuda.memory_allocated(index))


def exhausted(error: Exception) -> bool:
    """Whether the error says that memory ran out."""
    return isinstance(error, torch.OutOfMemoryError) or bool(_EXHAUSTED.search(str(error)))


def reports_memory(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Raise ``OutOfMemory`` in place of PyTorch's errors, with the failed call's tensors freed."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except RuntimeError as error:
            if not exhausted(error):
                raise
        # Raised out here, it has no link to the first error, whose frames hold the tensors.
        gc.collect()
        torch.cuda.empty_cache()
        raise OutOfMemory("The device ran out of memory.")

    return guarded
