"""How a GPU compiles a sampling program: quickly for a small batch, and well for a large one."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax

from bertgan.backends.failures import Shortcut

# XLA would otherwise build and time many kernels for each product, which a small job never repays.
_UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def on_gpu(device: jax.Device) -> bool:
    return bool(device.platform != "cpu")


@cache
def quickly_compiled(function: Callable[..., Any], static: tuple[str, ...]) -> Callable[..., Any]:
    """``jax.jit``, with the products left to cuBLAS."""
    return jax.jit(function, static_argnames=static, compiler_options=_UNTUNED)


# Both ways must bring their result to the host, so that a failure on the device shows in time.
QUICK_COMPILING, CUDNN = Shortcut("without quick compiling"), Shortcut("without cuDNN's attention")
