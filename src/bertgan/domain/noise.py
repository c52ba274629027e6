"""Randomness as a pure function of (seed, purpose, sample, step, site, draw).

With no generator state, a sample does not depend on its batch or its backend, and a stopped run
needs nothing restored. :func:`mix` and :func:`gumbel` use only int32 operators that NumPy, torch
and JAX share, so a backend calls them on its own arrays.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bertgan.ports import Floats, Ints, Keys

Array = TypeVar("Array")

_GOLDEN = 0x9E3779B9 - 2**32
# Just under 2**-31, so that float32 rounding cannot carry a draw up to 1.
_UNIT = (1 - 2**-23) / 2**31


def mix(x: Any) -> Any:
    """MurmurHash3's 32-bit finaliser, on int32 arrays. The masks make the shifts logical."""
    x = (x ^ ((x >> 16) & 0xFFFF)) * (0x85EBCA6B - 2**32)
    x = (x ^ ((x >> 13) & 0x7FFFF)) * (0xC2B2AE35 - 2**32)
    return x ^ ((x >> 16) & 0xFFFF)


def fold(keys: Any, numbers: Any) -> Any:
    """A new key for each pair of a key and a number, both int32."""
    return mix(keys ^ mix(numbers + _GOLDEN))


def unit_interval(bits: Any, to_float: Callable[[Any], Any] = np.float64) -> Any:
    """Uniform numbers strictly between 0 and 1, from int32 hashes."""
    return (to_float(bits & 0x7FFFFFFF) + 0.5) * _UNIT


def gumbel(keys: Array, ids: Array, xp: Any = np) -> Array:
    """Standard Gumbel noise for each (key, token id), in the array library ``xp``.

    ``argmax(logits + noise)`` is a draw from ``softmax(logits)``. The large values, which let
    rare tokens win, come from uniforms near 0, where float32 is finest.
    """
    noise: Array = -xp.log(-xp.log1p(-unit_interval(fold(keys, ids), xp.float32)))
    return noise


@dataclass(frozen=True)
class Stream:
    """The draws that one seed makes for one purpose. Coordinates broadcast against each other.

    >>> stream = Stream(seed=9).split("sites")
    >>> bool(stream.uniform(np.arange(50))[7] == stream.uniform(7)[0])
    True
    """

    seed: int
    purpose: str = ""

    def split(self, purpose: str) -> "Stream":
        """An independent stream."""
        return Stream(self.seed, f"{self.purpose}/{purpose}")

    def keys(self, *coordinates: ArrayLike) -> Keys:
        """A key for each point."""
        keys: Keys = np.zeros(1, np.int32)
        for numbers in (self.seed, zlib.crc32(self.purpose.encode()), *coordinates):
            keys = fold(keys, np.atleast_1d(numbers).astype(np.int32))
        return keys

    def uniform(self, *coordinates: ArrayLike) -> Floats:
        """A draw from (0, 1) for each point."""
        draws: Floats = unit_interval(self.keys(*coordinates))
        return draws

    def normal(self, count: int) -> Floats:
        """Standard normal draws, by the Box-Muller transform."""
        radius, angle = self.uniform([[0], [1]], np.arange(count))
        draws: Floats = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return draws

    def rng(self, *coordinates: ArrayLike) -> np.random.Generator:
        """A NumPy generator for one point, where draws need not be found by their coordinates."""
        return np.random.default_rng(self.keys(*coordinates).astype(np.uint32))

    def permutation(self, count: int) -> Ints:
        """The numbers below ``count``, shuffled."""
        return np.argsort(self.keys(np.arange(count)), kind="stable")
