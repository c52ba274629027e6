"""The few shapes to which a GPU pads its batches, so that one compiled program serves many."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bertgan.ports.sampler import Chains, Plan
from bertgan.ports.text import Batch

# Up to about these sizes, a step's time goes on launching kernels, and padding is nearly free.
_FEW_TOKENS, _FEW_DRAWS = 4096, 1024
_LEAST_ROWS, _LEAST_WIDTH, _LEAST_DRAWS = 8, 32, 32
#: A GPU takes this many decoding steps between two trips to the host.
DECODING_STEPS_ON_GPU = 8
#: The key-value cache first has room for beams of this many tokens, and then grows by doubling.
FIRST_ROOM = 16


@dataclass(frozen=True)
class Shape:
    """The sizes of a sampling step."""

    rows: int
    width: int
    #: The number of sites redrawn in each row.
    sites: int

    @property
    def tokens(self) -> int:
        return self.rows * self.width

    @property
    def small(self) -> bool:
        """Whether the step is so small that launching kernels takes longer than running them."""
        return self.tokens <= _FEW_TOKENS and self.rows * self.sites <= _FEW_DRAWS


def shape_of(plan: Plan) -> Shape:
    """Return the plan's sizes, without padding."""
    rows, width = plan.start.ids.shape
    return Shape(rows, width, max((phase.sites.shape[2] for phase in plan.phases), default=1))


def bucket(shape: Shape, positions: int) -> Shape:
    """Return the shape to pad to, for a model with room for ``positions`` tokens.

    Small batches go to powers of two, and large ones to four significant binary digits.

    >>> bucket(Shape(3, 14, 5), 512), bucket(Shape(1000, 42, 1), 512)
    (Shape(rows=8, width=32, sites=8), Shape(rows=1024, width=44, sites=1))
    """
    rows = _rounded_up(max(shape.rows, _LEAST_ROWS), 1)
    width = min(_rounded_up(max(shape.width, _LEAST_WIDTH), 1), positions)
    coarse = Shape(rows, width, _rounded_up(max(shape.sites, _LEAST_DRAWS // rows), 1))
    if coarse.small:
        return coarse
    width = min(near(shape.width, 4, bits=4), positions)
    return Shape(_rounded_up(shape.rows, 4), width, _rounded_up(shape.sites, 4))


def bucket_of(plan: Plan, positions: int) -> Shape:
    """Return the shape to pad a plan to. A large batch of equally long rows keeps their length."""
    own = shape_of(plan)
    shape = bucket(own, positions)
    alike = not shape.small and plan.start.lengths.min() == own.width
    return replace(shape, width=own.width) if alike else shape


def padded(plan: Plan, chains: Chains, first: int, stop: int, shape: Shape) -> tuple[Plan, Chains]:
    """Return some steps of a plan, and its chains, with added rows and sites that draw nothing."""
    rows, table = shape.rows, (shape.rows, shape.width)
    phases = []
    for phase in plan.between(first, stop):
        sizes = rows, len(phase.temperatures), shape.sites
        sites, keys = grown(phase.sites, sizes, -1), grown(phase.keys, sizes)
        phases.append(replace(phase, sites=sites, keys=keys))
    start = Batch(grown(plan.start.ids, table), grown(plan.start.lengths, (rows,), shape.width))
    larger = Chains(grown(chains.ids, table), grown(chains.log_probs, table))
    return replace(plan, start=start, phases=tuple(phases)), larger


def cropped(chains: Chains, like: Chains) -> Chains:
    """Return the chains without what :func:`padded` added."""
    rows, width = like.ids.shape
    return Chains(chains.ids[:rows, :width], chains.log_probs[:rows, :width])


def grown(array: NDArray[Any], sizes: tuple[int, ...], filler: int = 0) -> NDArray[Any]:
    """Return the array, padded at the end of each axis to these sizes."""
    larger = np.full(sizes, filler, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def doubled(size: int, least: int) -> int:
    """Round up to ``least`` times a power of two.

    >>> doubled(5, 32), doubled(70, 32)
    (32, 128)
    """
    return least << (-(-size // least) - 1).bit_length()


def near(size: int, unit: int, bits: int = 3) -> int:
    """Round up to a multiple of ``unit`` that has at most ``bits`` significant binary digits.

    >>> near(0, 64), near(437, 64), near(1100, 64)
    (64, 448, 1280)
    """
    return _rounded_up(max(unit, size + -size % unit), bits)


def _rounded_up(size: int, bits: int) -> int:
    """Return the next number with at most this many significant binary digits."""
    unit = 1 << max(0, size.bit_length() - bits)
    return size + -size % unit
