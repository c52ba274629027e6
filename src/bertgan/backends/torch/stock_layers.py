"""Faster layers in transformers' own models."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from bertgan.backends.torch.products import onednn_serves, product


def speed_up(model: nn.Module) -> None:
    """Give linear layers' products to oneDNN, forward and backward, and fuse GPT-2's GELU."""
    faster: dict[type, type] = {nn.Linear: _Linear, Conv1D: _Conv1D}
    for layer in model.modules():
        if type(layer) in faster and onednn_serves(layer.get_parameter("weight")):
            layer.__class__ = faster[type(layer)]
        elif type(layer) is NewGELUActivation:
            layer.__class__ = _TanhGelu


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        slopes, rows = slope.reshape(-1, slope.shape[-1]), x.reshape(-1, x.shape[-1])
        of_bias = slopes.sum(0) if ctx.needs_input_grad[2] else None
        return product(slope, weight.T), product(slopes.T, rows.T), of_bias


def _differentiable_product(*operands: Tensor) -> Tensor:
    if torch.is_autocast_enabled("cpu"):
        operands = tuple(x if x is None else x.bfloat16() for x in operands)
    # The weight may have been cast since its layer was sped up.
    if not onednn_serves(operands[1]):
        return linear(*operands)
    apply: Callable[..., Tensor] = _Product.apply
    return apply(*operands)


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return _differentiable_product(x, self.weight, self.bias)


class _Conv1D(Conv1D):
    def forward(self, x: Tensor) -> Tensor:
        return _differentiable_product(x, self.weight.T, self.bias)


class _TanhGelu(NewGELUActivation):
    def forward(self, input: Tensor) -> Tensor:
        return gelu(input, approximate="tanh")
