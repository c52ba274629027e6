"""How a GPU compiles a sampling program: quickly for a small batch, and well for a large one."""

import logging
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import jax

from bertgan.backends.jax.memory import exhausted

Result = TypeVar("Result")

# XLA would otherwise build and time many kernels for each product, which a small job never repays.
_UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def on_gpu(device: jax.Device) -> bool:
    return bool(device.platform != "cpu")


@cache
def quickly_compiled(function: Callable[..., Any], static: tuple[str, ...]) -> Callable[..., Any]:
    """``jax.jit``, with the products left to cuBLAS."""
    return jax.jit(function, static_argnames=static, compiler_options=_UNTUNED)


class Shortcut:
    """A faster way to a result, which is given up for good if this machine lacks it."""

    def __init__(self, name: str) -> None:
        self._name, self._failed, self._lock = name, False, Lock()

    def __call__(self, fast: Callable[[], Result], plain: Callable[[], Result]) -> Result:
        """Both must bring their result to the host, so that a failure on the device shows here."""
        if self._failed:
            return plain()
        try:
            return fast()
        # JAX, XLA and cuDNN each fail in their own ways.
        except Exception as error:
            if exhausted(error):
                raise
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
        result = plain()  # if this fails too, the shortcut was not at fault
        with self._lock:
            if not self._failed:
                message = "Warning: Sampling goes on without %s, which failed with %s"
                logging.getLogger("bertgan").warning(message, self._name, reason)
            self._failed = True
        return result


QUICK_COMPILING, CUDNN = Shortcut("quick compiling"), Shortcut("cuDNN's attention")
