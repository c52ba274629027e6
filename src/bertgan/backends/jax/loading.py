"""Loading Hugging Face safetensors as the parameters of Flax modules, and saving them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx

from bertgan.adapters.huggingface import weights
from bertgan.ports.text import Floats

Model = TypeVar("Model", bound=nnx.Module)


@dataclass(frozen=True)
class _Name:
    """A weight's name. All names compare equal, or JAX would compile again for each layer."""

    text: str = field(compare=False)


def named(array: Floats, name: str, device: jax.Device) -> nnx.Param[jax.Array]:
    """Return a parameter with its stored name. The array is copied, as training overwrites it."""
    return nnx.Param(jax.device_put(array, device, may_alias=False), stored_as=_Name(name))


def names_of(weights: Any) -> list[str]:
    """Return the parameters' stored names, in the order of their arrays."""
    params = jax.tree.leaves(weights, lambda x: isinstance(x, nnx.Param))
    return [each.stored_as.text for each in params]


class Stored:
    """A checkpoint, from which each module takes its parameters as it is built."""

    def __init__(self, tensors: weights.Stored, device: jax.Device) -> None:
        self.tensors, self.config, self._device = tensors, tensors.config, device

    def take(self, name: str, *shape: int, unless: str = "") -> nnx.Param[jax.Array]:
        """Return the tensor ``name`` in float32, or the tensor ``unless`` if that is stored."""
        array = self.tensors.take(name, *shape, unless=unless)
        return named(array.astype(np.float32, copy=False), name, self._device)


def load(
    build: Callable[[Stored], Model], folder: Path, device: jax.Device, head: Floats | None = None
) -> Model:
    """Return a model with all its weights, or raise an error that names the missing ones."""
    with weights.opened(folder, "numpy", head) as tensors:
        return build(Stored(tensors, device))


def named_params(model: nnx.Module) -> dict[str, nnx.Param[jax.Array]]:
    """Return the parameters, under the names that transformers uses."""
    return {n.stored_as.text: n for _, n in nnx.iter_graph(model) if isinstance(n, nnx.Param)}


def save(model: nnx.Module, config: Mapping[str, Any], head: str, folder: Path) -> None:
    arrays = {name: np.asarray(param.get_value()) for name, param in named_params(model).items()}
    weights.write(folder, config, head, arrays)
