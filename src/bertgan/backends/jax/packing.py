"""Any batch as chunks of one shape, so that no length or batch size compiles anything anew.

Sentences lie end to end in rows, and attention does not cross between them. Padding the thesis's
sentences to the longest instead would more than double the work.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from bertgan.backends.shapes import doubled
from bertgan.ports import Batch, Ints

# Only a longer sentence changes the shape: to the next power of two.
_WIDTH = 128
# A GPU's chunk holds a batch of 32 ordinary sentences, with little padding to compute.
_TOKENS_ON_CPU, _TOKENS_ON_GPU = 256, 1024


class Chunk(NamedTuple):
    """Each field is ``[rows, width]``."""

    ids: Any
    positions: Any
    #: Which sentence a token belongs to, counted from 1; 0 for padding.
    sentences: Any

    def visible(self) -> jax.Array:
        """``[rows, query, key]``: whether two tokens are of one sentence."""
        same: jax.Array = self.sentences[:, :, None] == self.sentences[:, None, :]
        return same


def in_rows(lengths: Ints, least: int = _WIDTH) -> tuple[Ints, int]:
    """Where each sentence starts among the rows' cells, and the rows' width.

    >>> in_rows(np.array([100, 20, 20]))
    (array([  0, 100, 128]), 128)
    """
    width, starts, end = doubled(int(lengths.max()), least), [], 0
    for length in lengths.tolist():
        starts.append(end if end % width + length <= width else end + -end % width)
        end = starts[-1] + length
    return np.array(starts), width


def rows_in_chunk(width: int, device: jax.Device, on_cpu: int = _TOKENS_ON_CPU) -> int:
    return max(1, (on_cpu if device.platform == "cpu" else _TOKENS_ON_GPU) // width)


class Packed:
    """A batch's chunks, and the way between ``[sentences, sites]`` and their tokens."""

    def __init__(self, batch: Batch, device: jax.Device, on_cpu: int = _TOKENS_ON_CPU) -> None:
        """``on_cpu`` is the size of a CPU's chunk."""
        starts, width = in_rows(batch.lengths)
        rows, end = rows_in_chunk(width, device, on_cpu), starts[-1] + batch.lengths[-1]
        self._starts, self._lengths = starts[:, None], batch.lengths[:, None]
        self._shape = (-(-end // (rows * width)), rows, width)
        numbers, sites = np.broadcast_arrays(*np.indices(batch.ids.shape, sparse=True))
        fields = (self._spread(x.astype(np.int32), sites) for x in (batch.ids, sites, numbers + 1))
        self.chunks = [Chunk(*chunk) for chunk in zip(*fields, strict=True)]

    def _spread(self, values: NDArray[Any], sites: Ints) -> NDArray[Any]:
        """``[sentences, sites, ...]`` to ``[chunks, rows, width, ...]``, with 0 elsewhere."""
        flat = np.zeros((np.prod(self._shape), *values.shape[2:]), values.dtype)
        inside = sites < self._lengths
        flat[(self._starts + sites)[inside]] = values[inside]
        return flat.reshape(self._shape + values.shape[2:])

    def collect(self, outputs: Iterable[Any], sites: Ints) -> NDArray[Any]:
        """Each chunk's ``[rows, width, ...]`` to ``[sentences, sites, ...]``."""
        stacked = np.stack(jax.device_get(list(outputs)))
        flat = stacked.reshape(np.prod(self._shape), *stacked.shape[3:])
        values: NDArray[Any] = flat[self._starts + np.minimum(sites, self._lengths - 1)]
        return values
