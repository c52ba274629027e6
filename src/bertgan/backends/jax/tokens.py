"""The encoder's pass over a batch's tokens, of which only attention sees the padding."""

from itertools import count
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from bertgan.backends.jax.bert import Attention, Embeddings, Encoder, FeedForward
from bertgan.backends.jax.layers import NO_DROPOUT, Dropout, attend
from bertgan.backends.jax.packing import in_rows, rows_in_chunk
from bertgan.backends.jax.stages import Stages
from bertgan.backends.shapes import grown, near
from bertgan.domain.layout import visible
from bertgan.domain.noise import Stream, fold
from bertgan.ports import Batch, Ints, Pairs

# Sizes go up in so many tokens. On a GPU, or for a narrow model, padding costs less than compiling.
_FINE, _COARSE, _NARROW = 64, 256, 256
# The same for the width of pairs, and for the tokens that a head reads.
_SITES = 32


class Grid(NamedTuple):
    """The tokens in rows, for attention."""

    #: ``[tokens]``: each one's cell, and ``[rows, width]``: each cell's token.
    cells: Any
    tokens: Any
    #: ``[rows, query, key]``
    visible: Any


class Tokens:
    """A batch's tokens end to end, and then some padding. ``dropout`` is a key, with any
    further coordinates."""

    def __init__(
        self, batch: Batch, encoder: Encoder, stages: Stages, dropout: tuple[int | None, ...]
    ) -> None:
        self._encoder, self._stages, self._batch = encoder, stages, batch
        [device], lengths = encoder.words[...].devices(), batch.lengths
        self._present = np.arange(batch.ids.shape[1]) < lengths[:, None]
        self._firsts, (sentences, sites) = lengths.cumsum() - lengths, self._present.nonzero()
        fine = device.platform == "cpu" and encoder.words.shape[1] > _NARROW
        self.size = near(len(sites), _FINE if fine else _COARSE)
        if isinstance(batch, Pairs):  # each keeps its own row, from whose prompt it copies
            width = near(int(lengths.max()), _SITES)
            starts, self._positions = width * np.arange(len(lengths)), self.of(batch.positions)
        else:
            (starts, width), self._positions = (
                in_rows(lengths),
                self.of(np.indices(batch.ids.shape)[1]),
            )
        cells = starts[sentences] + sites
        rows = near(int(max(cells[-1], self.size)) // width + 1, 1)
        tokens = np.full((rows, width), -1, np.int32)
        tokens.flat[cells] = np.arange(len(cells))
        owners = np.r_[sentences, -1][tokens]
        seen = owners[:, :, None] == owners[:, None, :]
        if isinstance(batch, Pairs):
            seen &= visible(*(self.of(x)[tokens] for x in (batch.parts, batch.positions)))
        self._cells, self._rows = grown(cells.astype(np.int32), (self.size,)), np.arange(rows)
        self.grid: Grid = jax.device_put(Grid(self._cells, tokens.clip(0), seen), device)
        # The rows of a chunk share a key. The thesis preset's results depend on that.
        self._chunk, self._width, self._calls = rows_in_chunk(width, device), width, count()
        key, *coordinates = dropout
        self._keys = None if key is None else Stream(key).keys(*coordinates, self._rows)

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """``[sentences, width]`` to ``[tokens]``."""
        return grown(values[self._present], (self.size,))

    def at(self, sites: Ints) -> tuple[Ints, Any]:
        """The tokens at those ``[sentences, sites]`` that are not padding, and which those are."""
        inside = sites < self._batch.lengths[:, None]
        tokens = (self._firsts[:, None] + sites)[inside]
        return grown(tokens, (near(len(tokens), _SITES),)), inside

    def states(self, picked: Ints | None = None) -> Array:
        """``[tokens, hidden]``: the last hidden states of some tokens, or of all."""
        encoder, run, batch = self._encoder, self._stages, self._batch
        parts = None if batch.parts is None else self.of(batch.parts)
        x: Array = run(_looked_up, encoder.words, None, self.of(batch.ids))
        drop = self.dropout(encoder.embeddings.rate)
        x = run(_embedded, encoder.embeddings, x, self._positions, parts, drop)
        for attention, feed in encoder.layers:
            drops = self._mask(attention.rate, self._rows, 1), self.dropout(attention.merge_rate)
            x, wanted = run(_attended, attention, x, self.grid, *drops), None
            if feed is encoder.feeds[-1] and picked is not None:
                x, wanted = run(_picked, None, x, picked), picked
            x = run(FeedForward.__call__, feed, x, self.dropout(feed.rate, wanted))
        return x

    def dropout(self, rate: float, picked: Ints | None = None) -> Dropout:
        """A new mask for some tokens, or for all."""
        return self._mask(rate, self._cells if picked is None else self._cells[picked], self._width)

    def _mask(self, rate: float, places: Ints, in_a_row: int) -> Dropout:
        if self._keys is None or not rate:
            return NO_DROPOUT
        chunks, places = np.divmod(places.astype(np.int32), in_a_row * self._chunk)
        keys = fold(self._keys, np.full(1, next(self._calls), np.int32))
        return Dropout(keys[chunks], places, np.float32(rate))


def _looked_up(words: Any, _: None, ids: Array) -> Array:
    found: Array = words[ids]
    return found


def _embedded(layer: Embeddings, x: Array, positions: Array, parts: Any, drop: Dropout) -> Array:
    return drop(layer(x, positions, parts))


def _attended(layer: Attention, x: Array, grid: Grid, thin: Dropout, drop: Dropout) -> Array:
    query, key, value = (part(x)[grid.tokens] for part in (layer.query, layer.key, layer.value))
    mixed = attend(query, key, value, grid.visible, layer.heads, thin)
    return layer.merged(x, mixed.reshape(-1, x.shape[-1])[grid.cells], drop)


def _picked(_: None, x: Array, tokens: Array) -> Array:
    return x[tokens]
