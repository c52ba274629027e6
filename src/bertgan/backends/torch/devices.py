"""Which device to use, and how much memory it has left."""

import re

import torch

from bertgan.adapters.progress import warn
from bertgan.errors import BertganError

_CURE = "install a build of PyTorch for this machine's GPU (https://pytorch.org/get-started/)"


def chosen(device: str, gpus: int) -> str:
    """Return the device that a setting names. ``auto`` is the first GPU that PyTorch can run on."""
    version = f"PyTorch {torch.__version__}"
    if device == "auto":
        first = next(filter(_has_kernels, range(gpus)), None)
        if gpus and first is None:
            warn(f"{version} has no kernels for the GPU, so the CPU is used. Please {_CURE}.")
        return "cpu" if first is None else f"cuda:{first}".removesuffix(":0")
    kind, _, index = device.partition(":")
    if kind == "cuda" and int(index or 0) >= gpus:
        fault = f"There is no device {device}: {version} sees {gpus} GPUs"
    elif kind == "cuda" and not _has_kernels(int(index or 0)):
        fault = f"{version} has no kernels for the device {device}"
    else:
        return device
    raise BertganError(f"{fault}. Use the device cpu, or {_CURE}.")


def _has_kernels(gpu: int) -> bool:
    """Return whether this build of PyTorch has kernels for the GPU.

    ``sm`` code runs on later GPUs of its own generation, and ``compute`` code on any later GPU.
    """
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    major, minor = torch.cuda.get_device_capability(gpu)
    # ROCm names its architectures differently.
    return not built or any(
        int(number) <= 10 * major + minor and (kind == "compute" or int(number) // 10 == major)
        for kind, number in built
    )


def has_bfloat16() -> bool:
    """Return whether the CPU has instructions that multiply in bfloat16."""
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def free_memory(device: torch.device) -> int:
    """Return the bytes that this process can still take on a GPU, or 0 on a CPU."""
    if device.type != "cuda":
        return 0
    cuda, index = torch.cuda, device.index
    free, total = cuda.mem_get_info(index)
    allowed = int(total * cuda.get_per_process_memory_fraction(index))
    return max(0, min(free + cuda.memory_reserved(index), allowed) - cuda.memory_allocated(index))
