"""Faster layers in transformers' own models."""

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from bertgan.backends.torch.linear import linear
from bertgan.backends.torch.products import onednn_serves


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


def _precision() -> torch.dtype:
    return torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias, _precision())


class _Conv1D(Conv1D):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias, _precision())
