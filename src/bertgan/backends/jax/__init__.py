"""The JAX backend, on a CPU or a CUDA device. It needs no PyTorch."""

from collections.abc import Mapping
from pathlib import Path

import jax

from bertgan import process
from bertgan.backends.jax import tuning
from bertgan.backends.jax.causal import JaxCausalModel
from bertgan.backends.jax.discriminator import JaxDiscriminator
from bertgan.backends.jax.generator import JaxGenerator, language_model
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import load
from bertgan.backends.jax.memory import free_memory, total_memory
from bertgan.backends.jax.readers import JaxClassifier, JaxEncoder
from bertgan.backends.jax.sampler import JaxSampler
from bertgan.backends.jax.stages import at_precision
from bertgan.backends.jax.whole import WholeDiscriminator, WholeGenerator
from bertgan.errors import BertganError
from bertgan.ports.text import Floats


@guarded
class JaxBackend:
    """Loads models onto one device."""

    libraries = ("jax", "jaxlib", "flax", "optax")

    def __init__(self, device: str, precision: str, training: str = "float32") -> None:
        if precision == "int8":
            raise BertganError("JAX has no precision int8. Use the backend torch, or float32.")
        if process.claimed():
            # Arrays that the CPU's workers allocate are scattered over their heaps, which takes
            # 0.4 GB more in training bert-base. JAX reads this when it first looks for devices.
            jax.config.update("jax_cpu_enable_async_dispatch", False)
        gpus = _gpus()
        self.gpus = len(gpus)
        if device == "auto":
            device = "cuda" if gpus else "cpu"
        kind, _, index = device.partition(":")
        if kind == "cuda" and int(index or 0) >= len(gpus):
            raise BertganError(
                f"There is no device {device}: JAX {jax.__version__} sees {len(gpus)} GPUs. Use "
                'the device cpu, or install the CUDA build: pip install "jax[cuda13]".'
            )
        self._device = gpus[int(index or 0)] if kind == "cuda" else jax.devices("cpu")[0]
        self.device, self.gpu_memory, best = device, total_memory(self._device), "float32"
        if kind == "cuda":
            gpu = self._device
            self.device = f"{device} ({gpu.device_kind})"
            best = "bfloat16" if float(gpu.compute_capability) >= 8 else "float32"
        self.precision = best if precision == "auto" else precision
        # Where there is a GPU, ``at_precision`` casts as suits it, which is slow on a CPU.
        self.quick_bfloat16 = not gpus and tuning.has_bfloat16()
        self.training_precision = best if training == "auto" else training

    def free_memory(self) -> int:
        return free_memory(self._device)

    def sampler(self, folder: Path) -> JaxSampler:
        model = at_precision(load(language_model, folder, self._device), self.precision)
        return JaxSampler(lambda: model, self._device, self.precision)

    def generator(self, folder: Path) -> JaxGenerator:
        kind = WholeGenerator if tuning.on_gpu(self._device) else JaxGenerator
        return kind(folder, self._device, self.precision, self.training_precision)

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> JaxDiscriminator:
        kind = WholeDiscriminator if tuning.on_gpu(self._device) else JaxDiscriminator
        return kind(folder, self._device, head, minibatch, self.training_precision)

    def classifier(self, folder: Path) -> JaxClassifier:
        return JaxClassifier(folder, self._device)

    def encoder(self, folder: Path) -> JaxEncoder:
        return JaxEncoder(folder, self._device)

    def causal(self, folder: Path) -> JaxCausalModel:
        return JaxCausalModel(folder, self._device)


def _gpus() -> list[jax.Device]:
    try:
        return jax.devices("cuda")
    except RuntimeError:
        return []
