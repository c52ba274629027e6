"""Copying arrays to the device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bertgan.backends.passes import mapped
from bertgan.ports.text import Ints


def presence(lengths: Ints, width: int, device: torch.device) -> Tensor:
    """Return ``[rows, width]``: which ids are not padding."""
    return send(np.arange(width) < lengths[:, None], device)


def send_all(arrays: Any, device: torch.device) -> Any:
    """Copy every array of some nested tuples to the device."""
    return mapped(lambda x: x if isinstance(x, Tensor) else send(x, device), arrays)


def send(array: NDArray[Any], device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """Return a copy on the device. A copy from pinned memory does not wait for a GPU's queue."""
    tensor = torch.tensor(array, dtype=dtype, device="cpu")
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
