"""Hugging Face safetensors, as the parameters of Flax modules, and back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx
from safetensors import SafetensorError

from bertgan.adapters.huggingface import weights
from bertgan.ports import Floats

Model = TypeVar("Model", bound=nnx.Module)


@dataclass(frozen=True)
class _Name:
    """All names are equal. JAX would otherwise compile anew for each layer's weights."""

    text: str = field(compare=False)


def named(array: Floats, name: str, device: jax.Device) -> nnx.Param[jax.Array]:
    """A parameter that remembers its name. It is a copy, because training overwrites it."""
    return nnx.Param(jax.device_put(array, device, may_alias=False), stored_as=_Name(name))


def names_of(weights: Any) -> list[str]:
    """In the order of their arrays."""
    params = jax.tree.leaves(weights, lambda x: isinstance(x, nnx.Param))
    return [each.stored_as.text for each in params]


class Stored:
    """A checkpoint, from which each module takes its parameters as it is built."""

    def __init__(self, folder: Path, device: jax.Device, head: Floats | None) -> None:
        self._tensors = weights.Stored(folder, "numpy")
        self.config = self._tensors.config
        self.missing: list[str] = []
        self._device = device
        self._replacing, self._filling = weights.new_layers(self.config, head)

    def apart(self, name: str, tied: nnx.Param[jax.Array]) -> nnx.Param[jax.Array] | None:
        """A parameter that is stored beside the one that it is tied to, if the two differ."""
        own = self._tensors.get(name)
        same = own is None or np.array_equal(own, tied[...])
        return None if same else self.take(name, *tied.shape)

    def take(self, name: str, *shape: int, unless: str = "") -> nnx.Param[jax.Array]:
        """A float32 parameter. One stored as ``unless`` wins."""
        array = self._replacing.get(name, self._tensors.get(unless, name))
        array = self._filling.get(name) if array is None else array
        if array is None or array.shape != shape:
            self.missing.append(name)
            array = np.zeros(0)
        return named(array.astype(np.float32, copy=False), name, self._device)


def load(
    build: Callable[[Stored], Model], folder: Path, device: jax.Device, head: Floats | None = None
) -> Model:
    """A model with every weight in place, or an error that names those that are not."""
    try:
        stored = Stored(folder, device, head)
        model = build(stored)
    except (OSError, SafetensorError) as error:
        raise weights.unreadable(folder, error) from error
    except KeyError as error:
        reason = ValueError(f"config.json has no {error}, or the JAX backend does not know it.")
        raise weights.unreadable(folder, reason) from error
    weights.require_whole(folder, stored.missing)
    return model


def named_params(model: nnx.Module) -> dict[str, nnx.Param[jax.Array]]:
    """The parameters, under the names that transformers uses."""
    return {n.stored_as.text: n for _, n in nnx.iter_graph(model) if isinstance(n, nnx.Param)}


def save(model: nnx.Module, config: Mapping[str, Any], head: str, folder: Path) -> None:
    arrays = {name: np.asarray(param.get_value()) for name, param in named_params(model).items()}
    weights.write(folder, config, head, arrays)
