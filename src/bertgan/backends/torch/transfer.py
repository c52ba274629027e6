"""Copying arrays to the device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bertgan.ports.text import Ints


def presence(lengths: Ints, width: int, device: torch.device) -> Tensor:
    """Return ``[rows, width]``: which ids are not padding."""
    return send(np.arange(width) < lengths[:, None], device)


def send_all(arrays: Any, device: torch.device) -> Any:
    """Copy every array of some nested tuples to the device."""
    if isinstance(arrays, np.ndarray):
        return send(arrays, device)
    make = getattr(arrays, "_make", tuple)
    return None if arrays is None else make(send_all(each, device) for each in arrays)


def send(array: NDArray[Any], device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """Return a copy on the device. ``torch.tensor`` would wait for a GPU's whole queue."""
    return torch.tensor(array, dtype=dtype, device="cpu").to(device, non_blocking=True)
