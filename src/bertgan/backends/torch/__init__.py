"""The PyTorch backend, on a CPU or a CUDA device.

What needs transformers is imported late, since that takes seconds and BERT does without it.
"""

from collections.abc import Mapping
from pathlib import Path

import torch

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import family_of, is_masked
from bertgan.backends.torch import graphs, readers
from bertgan.backends.torch.devices import chosen, free_memory, has_bfloat16
from bertgan.backends.torch.discriminator import BertDiscriminator
from bertgan.backends.torch.generator import BertGenerator, masked_lm
from bertgan.backends.torch.graphed import GraphedDiscriminator, GraphedGenerator
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.parameters import Frozen
from bertgan.backends.torch.sampler import TorchSampler
from bertgan.backends.torch.stock import StockSites
from bertgan.errors import BertganError
from bertgan.ports import Discriminator, Generator
from bertgan.ports.backend import CausalModel, Classifier, Encoder
from bertgan.ports.text import Floats


@guarded
class TorchBackend:
    """Loads models onto one device."""

    libraries = ("torch", "transformers")

    def __init__(self, device: str, precision: str, training: str = "float32") -> None:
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
        fastest = "bfloat16" if self.quick_bfloat16 else best
        self.training_precision = fastest if training == "auto" else training
        self._training: torch.dtype = getattr(torch, self.training_precision)

    def free_memory(self) -> int:
        return free_memory(self._device)

    def sampler(self, folder: Path) -> TorchSampler:
        precision = getattr(torch, self.precision)
        if _ours(folder):
            with weights.opened(folder, "pt") as stored:
                model = masked_lm(stored, Frozen(stored.take, self._device, precision))
            return TorchSampler(model)
        if not is_masked(weights.read_config(folder)):
            from bertgan.backends.torch.stock_writer import FrozenWriter, load_writer

            return TorchSampler(FrozenWriter(load_writer(folder, self._device), precision))
        from bertgan.backends.torch.loading import load_masked

        return TorchSampler(StockSites(load_masked(folder, self._device), precision))

    def generator(self, folder: Path) -> Generator:
        given = folder, self._device, getattr(torch, self.precision), self._training
        if _ours(folder) and graphs.serves(self._device):
            return GraphedGenerator(*given, self.gpu_memory)
        if _ours(folder):
            return BertGenerator(*given)
        if not is_masked(weights.read_config(folder)):
            from bertgan.backends.torch.stock_writer import WriterGenerator

            return WriterGenerator(folder, self._device, self._training)
        from bertgan.backends.torch.stock_training import StockGenerator

        return StockGenerator(*given)

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> Discriminator:
        layer = weights.read_minibatch(folder) if head is None else minibatch or {}
        if _ours(folder):
            kind = GraphedDiscriminator if graphs.serves(self._device) else BertDiscriminator
            return kind(folder, self._device, head, layer, self._training)
        from bertgan.backends.torch.stock_training import StockDiscriminator

        return StockDiscriminator(folder, self._device, head, layer, self._training)

    def classifier(self, folder: Path) -> Classifier:
        kind = readers.BertClassifier if _ours(folder) else readers.StockClassifier
        return kind(folder, self._device)

    def encoder(self, folder: Path) -> Encoder:
        kind = readers.BertEncoder if _ours(folder) else readers.StockEncoder
        return kind(folder, self._device)

    def causal(self, folder: Path) -> CausalModel:
        from bertgan.backends.torch.causal import TorchCausalModel

        return TorchCausalModel(folder, self._device)


def _ours(folder: Path) -> bool:
    """Whether bertgan's own encoder runs the model, and not transformers' code."""
    return family_of(weights.read_config(folder)) is not None
