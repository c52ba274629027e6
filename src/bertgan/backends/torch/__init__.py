"""The PyTorch backend, on a CPU or a CUDA device."""

from collections.abc import Mapping
from pathlib import Path

import torch

from bertgan.backends.torch.causal import TorchCausalModel
from bertgan.backends.torch.discriminator import TorchDiscriminator
from bertgan.backends.torch.generator import TorchGenerator
from bertgan.errors import BertganError
from bertgan.ports import Floats


class TorchBackend:
    """Loads models onto one device."""

    libraries = ("torch", "transformers")

    def __init__(self, device: str, precision: str, training: str = "float32") -> None:
        self._training: torch.dtype = getattr(torch, training)
        self.gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if device == "auto":
            device = "cuda" if self.gpus else "cpu"
        kind, _, index = device.partition(":")
        if kind == "cuda" and int(index or 0) >= self.gpus:
            raise BertganError(
                f"There is no device {device}: PyTorch {torch.__version__} sees "
                f"{self.gpus} GPUs. Use the device cpu, or install a CUDA build "
                "of PyTorch (https://pytorch.org/get-started/)."
            )
        self._device = torch.device(device)
        self.device, self.gpu_memory, best = device, 0, "float32"
        if kind == "cuda":
            gpu = torch.cuda.get_device_properties(device)
            self.device, self.gpu_memory = f"{device} ({gpu.name})", gpu.total_memory
            best = "bfloat16" if gpu.major >= 8 else "float32"  # Ampere brought bfloat16
        self.precision = best if precision == "auto" else precision

    def generator(self, folder: Path) -> TorchGenerator:
        return TorchGenerator(folder, self._device, getattr(torch, self.precision), self._training)

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> TorchDiscriminator:
        return TorchDiscriminator(folder, self._device, head, minibatch, self._training)

    def causal(self, folder: Path) -> TorchCausalModel:
        return TorchCausalModel(folder, self._device)
