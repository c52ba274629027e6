"""Sequence packing for both backends' encoders, so that only attention sees any padding.

The batch's tokens are concatenated into one ``[tokens]`` array, padded to one of a few sizes. For
attention they are gathered into a ``[rows, width]`` *grid*, where short sentences share a row and
the attention mask keeps them apart.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bertgan.backends.shapes import doubled, grown, near
from bertgan.domain.noise import Stream
from bertgan.ports.rows import Alignment, Copying, Rows
from bertgan.ports.text import Batch, Ints

#: For bert-base, a pass over this many tokens takes about 3 GB.
MOST_TOKENS = 2304


class Sizes(NamedTuple):
    """The multiples to which sizes are rounded up. Coarser ones compile less, and pad more."""

    tokens: int
    #: With 0, there are as many sites as tokens.
    sites: int
    width: int
    #: A rounded size has at most this many significant binary digits.
    bits: int


FINE, COARSE = Sizes(32, 32, 4, bits=4), Sizes(256, 32, 32, bits=3)
#: With these, every size follows from the numbers of tokens and rows, and from the longest row.
BUCKETS = Sizes(512, 0, 32, bits=2)


class Grid(NamedTuple):
    """The mapping between the packed tokens and the cells of the grid that attention sees."""

    #: ``[tokens]``: each token's cell, as an index into the flattened grid.
    cells: Any
    #: ``[rows, width]``: the index of each cell's token among the packed tokens.
    tokens: Any


class Tokens(NamedTuple):
    """The encoder's input. Its arrays are ``[tokens]`` if it has a grid, else ``[rows, width]``."""

    ids: Any
    positions: Any
    #: The token types, or ``None`` if all are 0.
    types: Any = None
    grid: Grid | None = None


class CopyInputs(NamedTuple):
    """:class:`~bertgan.ports.rows.Copying`, with its sites and its prompts' width padded."""

    words: Any
    bonuses: Any
    sources: Any
    alignment: Alignment
    #: ``[sites, 1]``: each target's index in ``words``. It is meaningless if the target is not
    #: there.
    places: Any


class Readout(NamedTuple):
    """The tokens at which the language-model head is computed, and their targets."""

    #: ``[sites]``: indices among the packed tokens.
    sites: Any
    targets: Any
    copying: CopyInputs | None


class Packed:
    """A packed batch with its attention mask, which is causal if ``causal`` is true."""

    def __init__(self, batch: Batch, sizes: Sizes, causal: bool = False) -> None:
        self._batch, self._sizes, lengths = batch, sizes, batch.lengths
        self._present = np.arange(batch.ids.shape[1]) < lengths[:, None]
        rows, columns = self._present.nonzero()
        self._size = near(len(rows), sizes.tokens, sizes.bits)
        given = batch.visible if isinstance(batch, Rows) else None
        width = near(int(lengths.max()), sizes.width, sizes.bits)
        if sizes is BUCKETS or (given is None and sizes == COARSE):
            width = doubled(int(lengths.max()), 2 * sizes.width)
        # With a mask, each sequence gets a row of the grid, where the copy head finds its prompt.
        starts = _side_by_side(lengths, width) if given is None else width * np.arange(len(lengths))
        cells = starts[rows] + columns
        height = near(-(-max(int(cells[-1]) + 1, self._size) // width), 1, sizes.bits)
        if sizes is BUCKETS:  # rows that lie side by side fill at least half of the grid
            height = doubled(max(height, 2 * self._size // width * (given is None)), 8)
        tokens = np.full((height, width), -1, np.int32)
        tokens.flat[cells] = np.arange(len(cells))
        if given is None:
            owners = np.r_[rows, -1][tokens][:, None]
            visible = owners[..., None] == owners[..., None, :]
            visible &= np.tri(width, dtype=bool) | (not causal)
        else:
            visible = grown(given, (height, given.shape[1], width, width))
            # Padding attends to itself, so that no query has every key masked.
            visible[..., np.arange(width), np.arange(width)] = True
        #: ``[rows, masks, query, key]``: the attention masks.
        self.visible = visible
        positions = batch.positions if isinstance(batch, Rows) else None
        self.tokens = Tokens(
            self.packed(batch.ids),
            grown(columns, (self._size,)) if positions is None else self.packed(positions),
            None if batch.parts is None else self.packed(batch.parts.clip(0, 1)),
            Grid(grown(cells, (self._size,)), tokens.clip(0)),
        )

    def packed(self, values: NDArray[Any]) -> NDArray[Any]:
        """Pack ``[rows, width]`` values into ``[tokens]``."""
        return grown(values[self._present], (self._size,))

    def unpacked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Unpack ``[tokens, ...]`` values into ``[rows, width, ...]``, with 0 at padding."""
        found = np.zeros((*self._present.shape, *values.shape[1:]), values.dtype)
        found[self._present] = values[: self._present.sum()]
        return found

    def at(self, sites: Ints) -> Ints:
        """Convert indices into the flattened batch to packed indices, padded to a rounded size."""
        return self.padded(self._present.cumsum()[sites] - 1)

    def starts(self) -> Ints:
        """Return the packed index of each row's first token, padded to a rounded size."""
        return self.at(self._present.shape[1] * np.arange(len(self._present)))

    def padded(self, values: NDArray[Any], *sizes: int, filler: int = 0) -> NDArray[Any]:
        """Pad an array's first axis (sites) to a rounded size, and its others to ``sizes``."""
        unit = self._sizes.sites
        count = near(len(values), unit, self._sizes.bits) if unit else self._size
        return grown(values, (count, *(sizes or values.shape[1:])), filler)

    def readout(self, rows: Rows) -> Readout:
        copying = None
        if rows.copying:
            head, sources, alignment = rows.copying
            width = self.visible.shape[-1]
            if self._sizes is not BUCKETS:
                width = min(near(sources.shape[1], self._sizes.width), width)
            places = np.searchsorted(head.words, rows.targets).clip(max=len(head.words) - 1)
            copying = CopyInputs(
                head.words,
                head.bonuses,
                self.padded(sources, width, filler=-1),
                Alignment(*(self.padded(each, width) for each in alignment)),
                self.padded(places),
            )
        return Readout(self.at(rows.sites), self.padded(rows.targets), copying)


def pieces(rows: Rows, most: int = MOST_TOKENS) -> Iterator[Rows]:
    """Split rows into about equal micro-batches, one per ``most`` tokens, to limit memory use."""
    ends = rows.lengths.cumsum()
    if (count := -(-int(ends[-1]) // most)) == 1 or rows.kept is not None:
        yield rows
        return
    stops = np.unique(np.searchsorted(ends, ends[-1] * np.arange(1, count + 1) // count) + 1)
    owners, columns = np.divmod(rows.sites, rows.ids.shape[1])
    for first, stop in zip([0, *stops], stops, strict=False):
        width, sites = (
            rows.lengths[first:stop].max(),
            slice(*np.searchsorted(owners, [first, stop])),
        )
        at, copying = (slice(first, stop), slice(width)), rows.copying
        if copying:
            alignment = Alignment(*(each[sites, :width] for each in copying.alignment))
            copying = Copying(copying.head, copying.sources[sites, :width], alignment)
        yield replace(
            rows,
            ids=rows.ids[at],
            lengths=rows.lengths[first:stop],
            parts=None if rows.parts is None else rows.parts[at],
            sites=(owners[sites] - first) * width + columns[sites],
            targets=rows.targets[sites],
            weights=rows.weights[sites],
            positions=None if rows.positions is None else rows.positions[at],
            visible=None if rows.visible is None else rows.visible[first:stop, :, :width, :width],
            copying=copying,
            dropout=split_key(rows.dropout, first),
        )


def split_key(dropout: int | None, number: int) -> int | None:
    """Derive the dropout key of pass ``number`` from a key that several passes share."""
    return None if dropout is None else int(Stream(dropout).keys(number)[0]) % 2**32


def _side_by_side(lengths: Ints, width: int) -> Ints:
    """Return each sentence's first cell. It starts a new row if the current row has no room.

    >>> _side_by_side(np.array([100, 20, 20]), 128).tolist()
    [0, 100, 128]
    """
    starts, end = [], 0
    for length in lengths.tolist():
        starts.append(end if end % width + length <= width else end + -end % width)
        end = starts[-1] + length
    return np.array(starts)
