"""Linear layers that can be trained, with their products by oneDNN where that is faster."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from bertgan.backends.torch.products import onednn_serves, product


class Linear(nn.Module):
    """A linear layer whose float32 weights are rounded to ``precision`` for each product."""

    def __init__(self, weight: Tensor, bias: Tensor, precision: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias, self.precision = weight, bias, precision

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias, self.precision)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(self.forward(x))

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        return residual + self.forward(x)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, precision: torch.dtype) -> Tensor:
    """Return ``x · weightᵀ + bias``, computed and given at this precision."""
    x, weight = x.to(precision), weight.to(precision)
    bias = None if bias is None else bias.to(precision)
    # PyTorch already gives bfloat16 to oneDNN.
    if precision == torch.float32 and onednn_serves(weight):
        apply: Callable[..., Tensor] = _Product.apply
        return apply(x, weight, bias)
    return functional.linear(x, weight, bias)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        # ".data" is not tracked as a view, so a model may change the result in place.
        return product(x, weight, bias).data

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        flat, inputs = gradient.reshape(-1, gradient.shape[-1]), x.reshape(-1, x.shape[-1])
        by_bias = flat.sum(0) if ctx.needs_input_grad[2] else None
        return product(gradient, weight.T), product(flat.T, inputs.T), by_bias
