"""How a GPU compiles a sampling program: quickly for a small batch, and well for a large one."""

import jax

from bertgan.backends.failures import Shortcut

# XLA would otherwise build and time many kernels for each product, which a small job never repays.
UNTUNED = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def on_gpu(device: jax.Device) -> bool:
    return bool(device.platform != "cpu")


# Both ways must bring their result to the host, so that a failure on the device shows in time.
QUICK_COMPILING, CUDNN = Shortcut("without quick compiling"), Shortcut("without cuDNN's attention")
