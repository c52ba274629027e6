"""The encoder's pass over a batch's tokens, of which only attention sees the padding."""

from itertools import count
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from bertgan.backends.jax.bert import Attention, Embeddings, Encoder, FeedForward
from bertgan.backends.jax.layers import NO_DROPOUT, Dropout, attend
from bertgan.backends.jax.packing import in_rows, rows_in_chunk
from bertgan.backends.jax.stages import Stages
from bertgan.backends.shapes import grown, near
from bertgan.domain.noise import Stream, fold
from bertgan.ports import Batch, Ints, Pairs

# Sizes go up in so many tokens. On a GPU, or for a narrow model, padding costs less than compiling.
_FINE, _COARSE, _NARROW = 64, 256, 256
# The same for the width of pairs, and for the tokens that a head reads.
_SITES = 32
# With coarse sizes, sentences share rows of this width, or the power of two that the longest needs.
_ROW = 64


class Grid(NamedTuple):
    """The tokens in rows, for attention."""

    #: ``[tokens]``: each one's cell, and ``[rows, width]``: each cell's token.
    cells: Any
    tokens: Any
    #: ``[rows, query, key]``
    visible: Any


class Tokens:
    """A batch's tokens end to end, then some padding. A step's ``term`` has its own masks."""

    def __init__(
        self, batch: Batch, encoder: Encoder, stages: Stages, dropout: int | None, *term: int
    ) -> None:
        self._encoder, self._stages, self._batch = encoder, stages, batch
        [device], lengths = encoder.words[...].devices(), batch.lengths
        self._present = np.arange(batch.ids.shape[1]) < lengths[:, None]
        self._firsts, (sentences, sites) = lengths.cumsum() - lengths, self._present.nonzero()
        self._hidden: int = encoder.words.shape[1]
        self._fine = device.platform == "cpu" and self._hidden > _NARROW
        self.size = near(len(sites), _FINE if self._fine else _COARSE)
        starts: Ints
        if isinstance(batch, Pairs):  # each keeps its own row, from whose prompt it copies
            width = near(int(lengths.max()), _SITES)
            starts, self._positions = width * np.arange(len(lengths)), self.of(batch.positions)
        else:
            starts, width = in_rows(lengths, near(int(lengths.max()), 4) if self._fine else _ROW)
            self._positions = grown(sites, (self.size,))
        cells = starts[sentences] + sites
        rows = near(-(-max(int(cells[-1]) + 1, self.size) // width), 1)
        tokens = np.full((rows, width), -1, np.int32)
        tokens.flat[cells] = np.arange(len(cells))
        owners = np.r_[sentences, -1][tokens]
        seen = owners[:, :, None] == owners[:, None, :]
        if isinstance(batch, Pairs):
            seen = grown(batch.visible, (rows, 2, width, width)) | np.eye(width, dtype=bool)
        self._tokens = tokens.clip(0)
        self.grid: Grid = jax.device_put(
            Grid(grown(cells, (self.size,)), self._tokens, seen), device
        )
        # Dropout numbers a token by its place in a chunk. The thesis preset's results depend on it.
        starts, self._width = in_rows(lengths)
        places = grown(starts[sentences] + sites, (self.size,)).astype(np.int32)
        chunks, self._places = np.divmod(places, self._width * rows_in_chunk(self._width, device))
        self._keys = None if dropout is None else Stream(dropout).keys(*term, chunks)
        self._calls = count()

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        """``[sentences, width]`` to ``[tokens]``."""
        return grown(values[self._present], (self.size,))

    def at(self, sites: Ints) -> tuple[Ints, Any]:
        """The tokens at those ``[sentences, sites]`` that are not padding, and which those are."""
        inside = sites < self._batch.lengths[:, None]
        tokens = (self._firsts[:, None] + sites)[inside]
        return grown(tokens, (near(len(tokens), _SITES, 4 if self._fine else 3),)), inside

    def states(self, picked: Ints | None = None) -> Array:
        """``[tokens, hidden]``: the last hidden states of some tokens, or of all."""
        encoder, run, batch = self._encoder, self._stages, self._batch
        parts = None if batch.parts is None else self.of(batch.parts)
        x = run(_looked_up, encoder.words, None, self.of(batch.ids))
        drop = self.dropout(encoder.embeddings.rate)
        x = run(_embedded, encoder.embeddings, x, self._positions, parts, drop)
        for attention, feed in encoder.layers:
            drops = self._thinning(attention), self.dropout(attention.merge_rate)
            x, wanted = run(_attended, attention, x, self.grid, *drops), None
            if feed is encoder.feeds[-1] and picked is not None:
                x, wanted = run(_picked, None, x, picked), picked
            x = run(FeedForward.__call__, feed, x, self.dropout(feed.rate, wanted))
        return cast(Array, x)

    def dropout(self, rate: float, picked: Ints | None = None) -> Dropout:
        """A new mask for the hidden states of some tokens, or of all."""
        at, hidden = (np.arange(self.size) if picked is None else picked)[:, None], self._hidden
        return self._mask(rate, at, self._places[at] * hidden, np.arange(hidden, dtype=np.int32))

    def _thinning(self, layer: Attention) -> Dropout:
        """One for ``[rows, heads, query, key]``."""
        at, heads = self._tokens[:, None, :, None], np.arange(layer.heads, dtype=np.int32)
        rows, sites = np.divmod(self._places[at], self._width)
        queries = (rows * layer.heads + heads[:, None, None]) * self._width + sites
        return self._mask(layer.rate, at, queries * self._width, sites.swapaxes(2, 3))

    def _mask(self, rate: float, tokens: Ints, rows: Ints, columns: Ints) -> Dropout:
        if self._keys is None or not rate:
            return NO_DROPOUT
        keys = fold(self._keys, np.full(1, next(self._calls), np.int32))
        return Dropout(keys[tokens], rows, columns, np.float32(rate))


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
