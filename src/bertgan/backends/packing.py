"""How both backends lay a batch out for the encoder, so that only attention sees any padding.

The batch's tokens lie end to end, padded to one of a few sizes. For attention they are gathered
into a grid of rows, where short sentences share a row and a mask keeps them apart.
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

# For bert-base, a pass over this many tokens takes about 3 GB.
_MOST_TOKENS = 2304


class Sizes(NamedTuple):
    """The steps in which sizes are rounded up. Coarser ones compile less, and pad more."""

    tokens: int
    sites: int
    width: int
    #: The most significant binary digits that a size has.
    bits: int


FINE, COARSE = Sizes(32, 32, 4, bits=4), Sizes(256, 32, 32, bits=3)


class Grid(NamedTuple):
    """Where the tokens are in the rows that attention sees."""

    #: ``[tokens]``: each token's cell, as an index into the flattened grid.
    cells: Any
    #: ``[rows, width]``: each cell's token.
    tokens: Any


class Tokens(NamedTuple):
    """The encoder's input, as ``[tokens]`` with a grid, and as ``[rows, width]`` without."""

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
    #: ``[sites, 1]``: where each target is among the words, if it is one.
    places: Any


class Readout(NamedTuple):
    """Where and how the head is read."""

    #: ``[sites]``: indices of tokens.
    sites: Any
    targets: Any
    copying: CopyInputs | None


class Packed:
    """A batch in the encoder's layout. With ``causal``, a token sees only those up to itself."""

    def __init__(self, batch: Batch, sizes: Sizes, causal: bool = False) -> None:
        self._batch, self._sizes, lengths = batch, sizes, batch.lengths
        self._present = np.arange(batch.ids.shape[1]) < lengths[:, None]
        rows, columns = self._present.nonzero()
        self._size = near(len(rows), sizes.tokens, sizes.bits)
        given = batch.visible if isinstance(batch, Rows) else None
        width = near(int(lengths.max()), sizes.width, sizes.bits)
        if given is None:
            width = width if sizes.width < COARSE.width else doubled(width, 2 * sizes.width)
            starts = _side_by_side(lengths, width)
        else:  # each keeps its own row, from whose prompt it may copy
            starts = width * np.arange(len(lengths))
        cells = starts[rows] + columns
        height = near(-(-max(int(cells[-1]) + 1, self._size) // width), 1, sizes.bits)
        tokens = np.full((height, width), -1, np.int32)
        tokens.flat[cells] = np.arange(len(cells))
        if given is None:
            owners = np.r_[rows, -1][tokens][:, None]
            visible = owners[..., None] == owners[..., None, :]
            visible &= np.tri(width, dtype=bool) | (not causal)
        else:
            visible = grown(given, (height, given.shape[1], width, width))
            visible[..., np.arange(width), np.arange(width)] = True  # padding sees itself
        #: ``[rows, masks, query, key]``
        self.visible = visible
        positions = batch.positions if isinstance(batch, Rows) else None
        self.tokens = Tokens(
            self.packed(batch.ids),
            grown(columns, (self._size,)) if positions is None else self.packed(positions),
            None if batch.parts is None else self.packed(batch.parts.clip(0, 1)),
            Grid(grown(cells, (self._size,)), tokens.clip(0)),
        )

    def packed(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn ``[rows, width]`` into ``[tokens]``."""
        return grown(values[self._present], (self._size,))

    def unpacked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn ``[tokens, ...]`` into ``[rows, width, ...]``, with 0 at padding."""
        found = np.zeros((*self._present.shape, *values.shape[1:]), values.dtype)
        found[self._present] = values[: self._present.sum()]
        return found

    def at(self, sites: Ints) -> Ints:
        """Return the tokens at some indices into the flattened batch, and then some padding."""
        return self.padded(self._present.cumsum()[sites] - 1)

    def starts(self) -> Ints:
        """Return each row's first token, and then some padding."""
        return self.at(self._present.shape[1] * np.arange(len(self._present)))

    def padded(self, values: NDArray[Any], *sizes: int, filler: int = 0) -> NDArray[Any]:
        """Pad an array that has a first axis of sites, and its other axes to any ``sizes``."""
        count = near(len(values), self._sizes.sites, self._sizes.bits)
        return grown(values, (count, *(sizes or values.shape[1:])), filler)

    def readout(self, rows: Rows) -> Readout:
        copying = None
        if rows.copying:
            head, sources, alignment = rows.copying
            width = min(near(sources.shape[1], self._sizes.width), self.visible.shape[-1])
            places = np.searchsorted(head.words, rows.targets).clip(max=len(head.words) - 1)
            copying = CopyInputs(
                head.words,
                head.bonuses,
                self.padded(sources, width, filler=-1),
                Alignment(*(self.padded(each, width) for each in alignment)),
                self.padded(places),
            )
        return Readout(self.at(rows.sites), self.padded(rows.targets), copying)


def pieces(rows: Rows, most: int = _MOST_TOKENS) -> Iterator[Rows]:
    """Split rows into parts of about one size, each small enough to keep its pass in memory."""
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
    """Return a dropout key for one of several passes that were given the same one."""
    return None if dropout is None else int(Stream(dropout).keys(number)[0]) % 2**32


def _side_by_side(lengths: Ints, width: int) -> Ints:
    """Return the cell at which each sentence starts, if each goes in the last row that it fits.

    >>> _side_by_side(np.array([100, 20, 20]), 128).tolist()
    [0, 100, 128]
    """
    starts, end = [], 0
    for length in lengths.tolist():
        starts.append(end if end % width + length <= width else end + -end % width)
        end = starts[-1] + length
    return np.array(starts)
