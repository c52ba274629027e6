"""What both backends do when memory runs out, or when an optimisation fails on this machine."""

import gc
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from threading import Lock
from types import FunctionType
from typing import Any, TypeVar

from bertgan.adapters.progress import warn
from bertgan.errors import OutOfMemory

Result = TypeVar("Result")
Settings = Callable[[], AbstractContextManager[None]]

# CUDA, its libraries, XLA and the CPU's allocator have no class of error in common.
_EXHAUSTED = re.compile(
    "out[ _]of[ _]memory|RESOURCE_EXHAUSTED|_STATUS_ALLOC_FAILED|DefaultCPUAllocator", re.IGNORECASE
)


def exhausted(error: Exception) -> bool:
    """Return whether the error says that memory ran out."""
    return bool(_EXHAUSTED.search(repr(error)))


def guarded_by(settings: Settings) -> Callable[[type[Result]], type[Result]]:
    """Return a class decorator. Each public method runs within the framework's default
    ``settings``, and raises ``OutOfMemory`` in place of the framework's own errors."""

    def decorate(kind: type[Result]) -> type[Result]:
        for name, method in list(vars(kind).items()):
            if isinstance(method, FunctionType) and not name.startswith("_"):
                setattr(kind, name, _guarded(method, settings))
        return kind

    return decorate


def _guarded(method: Callable[..., Any], settings: Settings) -> Callable[..., Any]:
    @wraps(method)
    def guarded(*arguments: Any, **keywords: Any) -> Any:
        try:
            with settings():
                return method(*arguments, **keywords)
        except (RuntimeError, ValueError) as error:
            # JAX's cached programs raise ValueError.
            if not exhausted(error):
                raise
        # The new error is raised outside the except block, so it keeps no link to the first error,
        # whose frames hold the tensors.
        gc.collect()
        # PyTorch caches freed memory, which cuBLAS and cuDNN then cannot use.
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        raise OutOfMemory("The device ran out of memory.")

    return guarded


class Shortcut:
    """Tries a fast path, and falls back to the plain one for good if the fast one fails.

    ``otherwise`` is the warning that is then given.
    """

    def __init__(self, otherwise: str) -> None:
        self._otherwise, self._failed, self._lock = otherwise, False, Lock()

    def __call__(self, fast: Callable[[], Result], plain: Callable[[], Result]) -> Result:
        if self._failed:
            return plain()
        try:
            return fast()
        except Exception as error:  # each compiler and library fails in its own way
            if exhausted(error):
                raise
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
        result = plain()  # if this fails too, the shortcut was not at fault
        with self._lock:
            if not self._failed:
                warn(f"{self._otherwise}. It failed with {reason}")
            self._failed = True
        return result
