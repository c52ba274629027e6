"""Matrix products in 8-bit integers, on a CPU.

Each token's activations are quantised with their own range. BERT's largest activations belong to a
few tokens, such as the end token and full stops, and one range for the whole batch would round all
the others to nothing.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

# A CPU without VNNI adds two products in 16 bits, so weights of the full range would overflow.
_MOST_WEIGHT, _MOST_INPUT = 63, 255
_LEAST, _OUTLIERS = 1e-20, 1 / 48


class Int8Dense(nn.Module):
    """A frozen linear layer, like ``Dense``. It takes and gives float32."""

    weight: Tensor
    scales: Tensor
    sums: Tensor
    bias: Tensor
    zeros: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        scales = weight.abs().amax(1).clamp(_LEAST) / _MOST_WEIGHT
        rounded = weight.div(scales[:, None]).round_().to(torch.int8)
        self.sums = nn.Buffer(rounded.sum(1) * scales)
        self.weight = nn.Buffer(torch.ops.onednn.qlinear_prepack(rounded, None))
        self.scales, self.zeros = nn.Buffer(scales), nn.Buffer(torch.zeros_like(scales).long())
        self.bias = nn.Buffer(bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        low = x.amin(-1, keepdim=True)
        scales = (x.amax(-1, keepdim=True) - low).clamp(_LEAST) / _MOST_INPUT
        # A cast rounds down, so a half is added.
        rounded = torch.addcmul(0.5 - low / scales, x, 1 / scales).to(torch.uint8)
        weight = self.weight, self.scales, self.zeros
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, y, scales, out=y).addcmul_(low, self.sums)

    def gelu(self, x: Tensor) -> Tensor:
        return gelu(self.forward(x))

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        return self.forward(x).add_(residual)


class Int8Narrowing(Int8Dense):
    """A feed-forward block's second layer, whose few columns of outlier weights stay in float32.

    If they were quantised too, the other weights would be too coarse, above all for a row of masks.
    """

    outliers: Tensor
    exact: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        outliers = weight.abs().amax(0).topk(round(_OUTLIERS * weight.shape[1])).indices
        super().__init__(weight.index_fill(1, outliers, 0), bias)
        self.outliers, self.exact = nn.Buffer(outliers), nn.Buffer(weight[:, outliers])

    def forward(self, x: Tensor) -> Tensor:
        rest = super().forward(x.index_fill(-1, self.outliers, 0))
        return rest.add_(linear(x[..., self.outliers], self.exact))
