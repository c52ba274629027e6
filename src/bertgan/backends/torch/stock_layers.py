"""Faster layers in transformers' own models."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from bertgan.backends.torch.linear import linear
from bertgan.backends.torch.products import Dense, onednn_serves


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


def with_exact_head(model: Any) -> Any:
    """Make a model's logits accurate in bfloat16."""
    if type(head := model.get_output_embeddings()) is _Linear:
        head.__class__ = _Head  # type: ignore[assignment]
    return model


def frozen(model: Any, precision: torch.dtype) -> Any:
    """Return a copy whose linear layers are laid out for fast products. It shares the rest."""
    head = model.get_output_embeddings()
    copies: dict[int, Any] = {id(each): each for each in model.parameters()}
    for layer in model.modules():
        if isinstance(layer, nn.Linear | Conv1D):
            copies[id(layer)] = _Frozen(layer, precision, centred=layer is head)
    return deepcopy(model, copies)


class _Frozen(nn.Module):
    def __init__(self, layer: Any, precision: torch.dtype, centred: bool) -> None:
        super().__init__()
        weight = layer.weight.detach().T if isinstance(layer, Conv1D) else layer.weight.detach()
        self._mean = weight.mean(0) if centred and precision != torch.float32 else None
        bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias
        self.dense = Dense(weight if self._mean is None else weight - self._mean, bias, precision)
        self.weight = weight.new_empty(0)  # some models read its dtype

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.dense(x.to(self.dense.bias.dtype).contiguous()).float()
        return y if self._mean is None else y.add_((x @ self._mean)[..., None])


def _precision() -> torch.dtype:
    return torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias, _precision())


class _Conv1D(Conv1D):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias, _precision())


class _Head(nn.Linear):
    """The logits' common offset, about −100 in GPT-2, is kept out of the rounded product."""

    def forward(self, x: Tensor) -> Tensor:
        if _precision() == torch.float32:
            return linear(x, self.weight, self.bias, torch.float32)
        mean = self.weight.detach().mean(0)
        centred = linear(x, self.weight - mean, self.bias, torch.bfloat16)
        return centred + (x.float() * mean).sum(-1, keepdim=True)
