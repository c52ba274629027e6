"""Dropout whose masks depend on a key alone, and never on PyTorch's own random state."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from bertgan.domain.noise import dropout_keeps


class Dropout:
    """Dropout for one pass, with a new mask at each call. It is off if the key is ``None``.

    A GPU takes a tensor with a key for each mask, which a recorded graph can be given anew.
    """

    def __init__(self, key: int | Tensor | None = None) -> None:
        self._key, self._calls = key, 0

    def at(self, rate: float) -> bool:
        """Return whether dropout with this probability changes anything."""
        return self._key is not None and rate > 0

    def __call__(self, x: Tensor, rate: float) -> Tensor:
        if self._key is None or not rate:
            return x
        self._calls += 1
        if isinstance(
            self._key, int
        ):  # NumPy makes random bits several times as fast as PyTorch does
            bits = np.random.PCG64([self._key, self._calls]).random_raw(-(-x.numel() // 4))
            keeps = torch.from_numpy(bits.view(np.uint16)[: x.numel()] >= round(rate * 2**16))
        else:
            indices = torch.arange(x.numel(), dtype=torch.int32, device=x.device)
            keeps = dropout_keeps(self._key[self._calls - 1], indices, rate)
        return x * keeps.view(torch.uint8).view(x.shape).to(x.dtype).mul_(1 / (1 - rate))


NO_DROPOUT = Dropout()


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: Dropout,
    rate: float,
    scale: float | None = None,
) -> Tensor:
    """Return attention with keyed dropout. The ``mask`` is added to its logits."""
    # PyTorch's fused attention has a slow backward pass in bfloat16 on a CPU.
    rounded = query.dtype == torch.bfloat16 or torch.is_autocast_enabled("cpu")
    if not (dropout.at(rate) or (query.requires_grad and query.is_cpu and rounded)):
        return scaled_dot_product_attention(query, key, value, mask, scale=scale)
    scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
    return dropout((scores if mask is None else scores.add_(mask)).softmax(-1), rate) @ value
