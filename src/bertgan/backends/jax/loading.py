"""Hugging Face safetensors, as the parameters of Flax modules, and back."""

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
    """All names are equal. JAX would otherwise compile anew for each layer's weights."""

    text: str = field(compare=False)


def named(array: Floats, name: str, device: jax.Device) -> nnx.Param[jax.Array]:
    """Return a parameter that remembers its name. It is a copy, since training overwrites it."""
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
        """Return a float32 parameter. One stored as ``unless`` wins."""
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
