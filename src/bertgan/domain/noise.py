"""Randomness as a pure function of (seed, purpose, sample, step, position, draw).

There is no random state, so a sample does not depend on its batch or its backend, and a resumed run
has none to restore. :func:`mix` and :func:`gumbel` use only int32 operators that NumPy, torch and
JAX share, so a backend calls them on its own arrays.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bertgan.ports.text import Floats, Ints, Keys

Array = TypeVar("Array")

_GOLDEN = 0x9E3779B9 - 2**32
# This is just under 2**-31, so that float32 rounding cannot carry a draw up to 1.
_UNIT = (1 - 2**-23) / 2**31


def mix(x: Any) -> Any:
    """Apply MurmurHash3's 32-bit finaliser to int32 arrays.

    The bit masks turn int32's arithmetic right shifts into logical ones.
    """
    x = (x ^ ((x >> 16) & 0xFFFF)) * (0x85EBCA6B - 2**32)
    x = (x ^ ((x >> 13) & 0x7FFFF)) * (0xC2B2AE35 - 2**32)
    return x ^ ((x >> 16) & 0xFFFF)


def fold(keys: Any, numbers: Any) -> Any:
    """Derive a new int32 key from each pair of a key and a number, like ``jax.random.fold_in``."""
    return mix(keys ^ mix(numbers + _GOLDEN))


def unit_interval(bits: Any, to_float: Callable[[Any], Any] = np.float64) -> Any:
    """Convert int32 hashes to uniform numbers strictly between 0 and 1."""
    return (to_float(bits & 0x7FFFFFFF) + 0.5) * _UNIT


def dropout_keeps(key: Any, indices: Any, rate: Any) -> Any:
    """Return whether dropout with probability ``rate`` keeps the entries at these int32 indices."""
    return (mix(indices * _GOLDEN + key) & 0xFFFFFF) >= rate * 2**24


def gumbel(keys: Array, ids: Array, xp: Any = np) -> Array:
    """Return standard Gumbel noise for each (key, token id), in the array library ``xp``.

    ``argmax(logits + noise)`` is a draw from ``softmax(logits)``. The large values, which let
    rare tokens win, come from uniforms near 0, where float32 is finest.
    """
    noise: Array = -xp.log(-xp.log1p(-unit_interval(fold(keys, ids), xp.float32)))
    return noise


@dataclass(frozen=True)
class Stream:
    """A counter-based random number generator for one seed and one purpose.

    Each number is addressed by integer coordinates, such as (sample, step), which broadcast against
    each other.

    >>> stream = Stream(seed=9).split("sites")
    >>> bool(stream.uniform(np.arange(50))[7] == stream.uniform(7)[0])
    True
    """

    seed: int
    purpose: str = ""

    def split(self, purpose: str) -> "Stream":
        """Return an independent stream."""
        return Stream(self.seed, f"{self.purpose}/{purpose}")

    def keys(self, *coordinates: ArrayLike) -> Keys:
        """Return an int32 key for each tuple of coordinates."""
        keys: Keys = np.zeros(1, np.int32)
        for numbers in (self.seed, zlib.crc32(self.purpose.encode()), *coordinates):
            keys = fold(keys, np.atleast_1d(numbers).astype(np.int32))
        return keys

    def uniform(self, *coordinates: ArrayLike) -> Floats:
        """Return a uniform number in (0, 1) for each tuple of coordinates."""
        draws: Floats = unit_interval(self.keys(*coordinates))
        return draws

    def normal(self, count: int) -> Floats:
        """Return standard normal draws, by the Box-Muller transform."""
        radius, angle = self.uniform([[0], [1]], np.arange(count))
        draws: Floats = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return draws

    def rng(self, *coordinates: ArrayLike) -> np.random.Generator:
        """Return an ordinary NumPy generator that is seeded by one tuple of coordinates."""
        return np.random.default_rng(self.keys(*coordinates).astype(np.uint32))

    def permutation(self, count: int) -> Ints:
        """Return a random permutation of ``range(count)``."""
        return np.argsort(self.keys(np.arange(count)), kind="stable")
