"""Faster layers in transformers' own models."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from bertgan.backends.torch.products import onednn_serves, product


def speed_up(model: nn.Module) -> None:
    """Give linear layers' products to oneDNN, forward and backward, and fuse GPT-2's GELU."""
    faster: dict[type, type[nn.Module]] = {nn.Linear: _Linear, Conv1D: _Conv1D}
    for name, layer in list(model.named_modules(remove_duplicate=False)):
        if type(layer) is NewGELUActivation:
            model.set_submodule(name, nn.GELU("tanh"))
        elif type(layer) in faster and onednn_serves(weight := layer.get_parameter("weight")):
            with torch.device("meta"):
                twin = faster[type(layer)](*reversed(weight.shape))
            twin.weight, twin.bias = weight, layer.bias
            model.set_submodule(name, twin.train(layer.training))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias).data  # not a view, which no model could change in place

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        slopes, rows = slope.reshape(-1, slope.shape[-1]), x.reshape(-1, x.shape[-1])
        of_bias = slopes.sum(0) if ctx.needs_input_grad[2] else None
        return product(slope, weight.T), product(slopes.T, rows.T), of_bias


def _differentiable_product(*operands: Tensor) -> Tensor:
    if torch.is_autocast_enabled("cpu"):
        operands = tuple(x if x is None else x.bfloat16() for x in operands)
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
