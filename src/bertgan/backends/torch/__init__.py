"""The PyTorch backend, on a CPU or a CUDA device.

What needs transformers is imported late: that takes seconds, and sampling mostly does without it.
"""

from collections.abc import Mapping
from pathlib import Path

import torch

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.backends.torch.bert import site_model
from bertgan.backends.torch.devices import chosen, free_memory, has_bfloat16
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.reading import read
from bertgan.backends.torch.sampler import TorchSampler
from bertgan.backends.torch.stock import StockSites
from bertgan.errors import BertganError
from bertgan.ports import CausalModel, Classifier, Discriminator, Encoder, Floats, Generator


@guarded
class TorchBackend:
    """Loads models onto one device."""

    libraries = ("torch", "transformers")

    def __init__(self, device: str, precision: str, training: str = "float32") -> None:
        self._training: torch.dtype = getattr(torch, training)
        self.gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        device = chosen(device, self.gpus)
        self._device = torch.device(device)
        kind = self._device.type
        self.device, self.gpu_memory, best = device, 0, "float32"
        if kind == "cuda":
            gpu = torch.cuda.get_device_properties(device)
            self.device, self.gpu_memory = f"{device} ({gpu.name})", gpu.total_memory
            best = "bfloat16" if gpu.major >= 8 else "float32"  # Ampere brought bfloat16
        if precision == "int8" and (kind != "cpu" or not torch.backends.mkldnn.is_available()):
            raise BertganError(
                "The precision int8 needs the device cpu, and a PyTorch that has oneDNN. Use "
                "float32, or bfloat16 on a GPU."
            )
        self.precision = best if precision == "auto" else precision
        self.quick_bfloat16 = kind == "cpu" and has_bfloat16()

    def free_memory(self) -> int:
        return free_memory(self._device)

    def sampler(self, folder: Path) -> TorchSampler:
        precision = getattr(torch, self.precision)
        if model := read(folder, self._device, precision):
            return TorchSampler(model)
        from bertgan.backends.torch.loading import load_masked

        stock = load_masked(folder, self._device)
        fast = stock.config.model_type in FAMILIES
        return TorchSampler((site_model if fast else StockSites)(stock, precision))

    def generator(self, folder: Path) -> Generator:
        from bertgan.backends.torch.generator import TorchGenerator

        return TorchGenerator(folder, self._device, getattr(torch, self.precision), self._training)

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> Discriminator:
        from bertgan.backends.torch.discriminator import TorchDiscriminator

        return TorchDiscriminator(folder, self._device, head, minibatch, self._training)

    def classifier(self, folder: Path) -> Classifier:
        from bertgan.backends.torch.readers import TorchClassifier

        return TorchClassifier(folder, self._device)

    def encoder(self, folder: Path) -> Encoder:
        from bertgan.backends.torch.readers import TorchEncoder

        return TorchEncoder(folder, self._device)

    def causal(self, folder: Path) -> CausalModel:
        from bertgan.backends.torch.causal import TorchCausalModel

        return TorchCausalModel(folder, self._device)
