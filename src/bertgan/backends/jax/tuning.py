"""What kind of device this is, and how programs are compiled for a GPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from bertgan.backends.failures import Shortcut

_UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
_CPU_INFO = Path("/proc/cpuinfo")


def jit(function: Callable[..., Any], **how: Any) -> Callable[..., Any]:
    """Apply ``jax.jit``, with matrix products left to cuBLAS. Such programs cannot be nested.

    XLA would otherwise build and time many kernels for each product, which is very slow in float32.
    """
    return jax.jit(function, compiler_options=_UNTUNED, **how)


def on_gpu(device: jax.Device) -> bool:
    return bool(device.platform != "cpu")


def has_bfloat16() -> bool:
    """Return whether Linux says that the CPU multiplies in bfloat16. JAX has no way to ask."""
    return _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text("utf-8").split()


# The fast path and the fallback must each copy their result to the host, so that a failure on the
# device is raised inside the call.
CUDNN = Shortcut("Sampling goes on without cuDNN's attention")
