"""Dropout whose masks depend on a key alone, and never on PyTorch's own random state."""

import numpy as np
import torch
from torch import Tensor

from bertgan.domain.noise import dropout_keeps, fold


class Dropout:
    """Dropout for one pass, with a new mask at each call. It is off if the key is ``None``."""

    def __init__(self, key: int | None = None) -> None:
        self._key, self._calls = key, 0

    def at(self, rate: float) -> bool:
        """Return whether dropout with this probability changes anything."""
        return self._key is not None and rate > 0

    def __call__(self, x: Tensor, rate: float) -> Tensor:
        if self._key is None or not rate:
            return x
        self._calls += 1
        if x.is_cpu:  # NumPy makes random bits several times as fast as PyTorch does
            bits = np.random.PCG64([self._key, self._calls]).random_raw(-(-x.numel() // 4))
            keeps = torch.from_numpy(bits.view(np.uint16)[: x.numel()] >= round(rate * 2**16))
        else:
            key = fold(*np.array([[self._key], [self._calls]]).astype(np.int32)).item()
            indices = torch.arange(x.numel(), dtype=torch.int32, device=x.device)
            keeps = dropout_keeps(key, indices, rate)
        return x * keeps.view(torch.uint8).view(x.shape).to(x.dtype).mul_(1 / (1 - rate))


NO_DROPOUT = Dropout()
