"""The two ways to hold a model's weights: as parameters to train, or frozen for speed.

The encoder builds its layers from either, by transformers' names, and runs the same code on both.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from bertgan.backends.torch.int8 import Int8Dense, Int8Narrowing
from bertgan.backends.torch.linear import Linear
from bertgan.backends.torch.products import Dense

#: ``source(name, *shape, unless="")`` gives a tensor or an array, as ``Stored.take`` does.
Source = Callable[..., Any]


class Weights:
    """Builds layers from a source of tensors."""

    #: The number format of the hidden states between layers.
    states: torch.dtype = torch.float32

    def __init__(self, source: Source, device: torch.device, precision: torch.dtype) -> None:
        self.source, self.device, self.precision = source, device, precision

    def tensor(self, names: tuple[str, ...], *shape: int, unless: str = "") -> nn.Parameter:
        """Return the named tensors, each of this shape, joined along the first axis in float32."""
        parts = [torch.as_tensor(self.source(name, *shape, unless=unless)) for name in names]
        return nn.Parameter(torch.cat([part.to(self.device, torch.float32) for part in parts]))

    def linear(self, names: tuple[str, ...], outputs: int, inputs: int, role: str = "") -> Any:
        """Return one fused linear layer that concatenates the outputs of the named layers."""
        weight = self.tensor(tuple(f"{name}.weight" for name in names), outputs, inputs)
        bias = self.tensor(tuple(f"{name}.bias" for name in names), outputs)
        return self.product(weight, bias, role)

    def product(self, weight: Tensor, bias: Tensor, role: str) -> Any:
        """Return a linear layer. Its ``role`` is ``head``, ``down`` (feed-forward) or empty."""
        raise NotImplementedError

    def norm(self, name: str, size: int, epsilon: float, dtype: torch.dtype) -> nn.LayerNorm:
        layer = nn.LayerNorm(size, epsilon, device="meta")
        layer.weight, layer.bias = (self.tensor((f"{name}.{x}",), size) for x in ("weight", "bias"))
        return layer.to(dtype)


class Trainable(Weights):
    """Float32 parameters, whose products are at the given precision."""

    def __init__(self, source: Source, device: torch.device, precision: torch.dtype) -> None:
        super().__init__(source, device, precision)
        #: Each parameter, keyed by the names of the checkpoint's tensors that are fused in it.
        self.parameters: dict[tuple[str, ...], nn.Parameter] = {}

    def tensor(self, names: tuple[str, ...], *shape: int, unless: str = "") -> nn.Parameter:
        self.parameters[names] = super().tensor(names, *shape, unless=unless)
        return self.parameters[names]

    def product(self, weight: Tensor, bias: Tensor, role: str) -> Linear:
        return Linear(weight, bias, torch.float32 if role == "head" else self.precision)

    def named(self) -> dict[str, Tensor]:
        """Return a view of each tensor, under transformers' name for it."""
        return {
            name: part
            for names, parameter in self.parameters.items()
            for name, part in zip(names, parameter.detach().chunk(len(names)), strict=True)
        }


class Frozen(Weights):
    """A copy that is laid out for fast products, in float32, bfloat16 or int8."""

    def __init__(self, source: Source, device: torch.device, precision: torch.dtype) -> None:
        super().__init__(source, device, precision)
        self.states = precision if precision.is_floating_point else torch.float32

    def tensor(self, names: tuple[str, ...], *shape: int, unless: str = "") -> nn.Parameter:
        return nn.Parameter(super().tensor(names, *shape, unless=unless), requires_grad=False)

    def product(self, weight: Tensor, bias: Tensor, role: str) -> Dense | Int8Dense:
        if self.precision == torch.int8:
            return (Int8Narrowing if role == "down" else Int8Dense)(weight, bias)
        # The head stays in float32: logits reach 80, where bfloat16 values are 0.5 apart.
        return Dense(weight, bias, torch.float32 if role == "head" else self.precision)
