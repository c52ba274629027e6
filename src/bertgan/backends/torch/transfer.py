"""Arrays, onto the device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bertgan.ports import Ints


def presence(lengths: Ints, width: int, device: torch.device) -> Tensor:
    """``[rows, width]``: which ids are not padding."""
    return send(np.arange(width) < lengths[:, None], device)


def send(array: NDArray[Any], device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """A copy on the device. ``torch.tensor`` would wait for all that a GPU has in its queue."""
    return torch.tensor(array, dtype=dtype, device="cpu").to(device, non_blocking=True)
