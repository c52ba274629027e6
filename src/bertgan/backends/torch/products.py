"""Matrix products by oneDNN, which picks the widest instructions on a CPU of any make.

PyTorch ships oneDNN but gives float32 products to MKL, which does not use AVX-512 on AMD's CPUs
and so runs at half the speed. On a CPU without AVX-512, MKL is the faster of the two.
The operators used here are those that ``torch.compile`` emits for a frozen model.
"""

import platform

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

_onednn = torch.ops.mkldnn
# These operators are private to PyTorch. If they are missing, its public functions are used.
_OPERATORS = ("_linear_pointwise", "_reorder_linear_weight", "_is_mkldnn_bf16_supported")
# oneDNN lays a weight out for inputs of about this many rows. Any other number works too.
_ROWS = 512


def onednn_serves(weight: Tensor) -> bool:
    """Return whether products with this weight should go to oneDNN."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    if not (weight.is_cpu and x86 and torch.backends.mkldnn.is_available()):
        return False
    if not all(hasattr(_onednn, name) for name in _OPERATORS):
        return False
    if weight.dtype == torch.float32:
        return torch.backends.cpu.get_cpu_capability() == "AVX512"
    return bool(_onednn._is_mkldnn_bf16_supported())


class Dense(nn.Module):
    """A frozen linear layer."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, precision: torch.dtype) -> None:
        super().__init__()
        weight, bias = weight.detach().to(precision), bias.detach().to(precision)
        self.packed = onednn_serves(weight)
        if self.packed:
            weight = _onednn._reorder_linear_weight(weight, _ROWS)
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)

    def forward(self, x: Tensor) -> Tensor:
        return (product if self.packed else linear)(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        """Return the exact GELU of the output."""
        if not self.packed:
            return gelu(self(x))
        y: Tensor = _onednn._linear_pointwise(x, self.weight, self.bias, "gelu", [], "none")
        return y

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        """Return the output, added to ``residual``."""
        if not self.packed:
            return self.forward(x) + residual
        y: Tensor = _onednn._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")
        return y


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    y: Tensor = _onednn._linear_pointwise(x, weight, bias, "none", [], "")
    return y
