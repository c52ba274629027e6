"""Matrix products by oneDNN, which picks the widest instructions on a CPU of any make.

PyTorch ships oneDNN but gives float32 products to MKL, which does not use AVX-512 on AMD's CPUs
and so runs at half the speed. On a CPU without AVX-512, MKL is the faster of the two.
The operators used here are those that ``torch.compile`` emits for a frozen model.
"""

import platform
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear
from transformers.pytorch_utils import Conv1D

_onednn = torch.ops.mkldnn
# They are private to PyTorch. Without them, products go to its public functions.
_OPERATORS = ("_linear_pointwise", "_reorder_linear_weight", "_is_mkldnn_bf16_supported")
# oneDNN lays a weight out for inputs of about this many rows. Any other number works too.
_ROWS = 512


def onednn_serves(weight: Tensor) -> bool:
    """Whether oneDNN is the library to multiply by this weight with."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    if not (weight.is_cpu and x86 and torch.backends.mkldnn.is_available()):
        return False
    if not all(hasattr(_onednn, name) for name in _OPERATORS):
        return False
    if weight.dtype == torch.float32:
        return torch.backends.cpu.get_cpu_capability() == "AVX512"
    return bool(_onednn._is_mkldnn_bf16_supported())


class Dense(nn.Module):
    """A frozen copy of linear layers that read the same input, with their outputs side by side."""

    weight: Tensor
    bias: Tensor

    def __init__(self, *layers: nn.Linear, precision: torch.dtype) -> None:
        super().__init__()
        weight = torch.cat([layer.weight.detach() for layer in layers]).to(precision)
        bias = torch.cat([layer.bias.detach() for layer in layers]).to(precision)
        self.packed = onednn_serves(weight)
        if self.packed:
            weight = _onednn._reorder_linear_weight(weight, _ROWS)
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)

    def forward(self, x: Tensor) -> Tensor:
        return (_product if self.packed else linear)(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        """The exact GELU of the output."""
        if not self.packed:
            return gelu(self(x))
        y: Tensor = _onednn._linear_pointwise(x, self.weight, self.bias, "gelu", [], "none")
        return y

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        """The output, added to ``residual``."""
        if not self.packed:
            return self.forward(x) + residual
        y: Tensor = _onednn._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")
        return y


def speed_up(model: nn.Module) -> None:
    """Give the products of a stock model's linear layers to oneDNN, forward and backward."""
    faster: dict[type, type] = {nn.Linear: _Linear, Conv1D: _Conv1D}
    for layer in model.modules():
        if type(layer) in faster and onednn_serves(layer.get_parameter("weight")):
            layer.__class__ = faster[type(layer)]


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = _onednn._linear_pointwise(x, weight, bias, "none", [], "")
    return y


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        slopes, rows = slope.reshape(-1, slope.shape[-1]), x.reshape(-1, x.shape[-1])
        of_bias = slopes.sum(0) if ctx.needs_input_grad[2] else None
        return _product(slope, weight.T), _product(slopes.T, rows.T), of_bias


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
