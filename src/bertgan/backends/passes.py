"""Everything that a training pass on a GPU reads, as arrays of a few shapes.

A GPU runs a whole step as one program, which is built once for each shape of these arrays. So
whatever changes from step to step must be among them, even the keys of the dropout masks.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bertgan.backends.packing import BUCKETS, MOST_TOKENS, Packed, Readout, Tokens, pieces
from bertgan.backends.shapes import grown
from bertgan.domain.noise import Stream
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch, Floats, Keys

#: A model builds at most this many programs. Further shapes run an operation at a time.
MOST_PROGRAMS = 48


class GeneratorPass(NamedTuple):
    tokens: Tokens
    visible: Any
    read: Readout
    #: The weight of each target, with 0 at padding.
    weights: Any
    keys: Any


class DiscriminatorPass(NamedTuple):
    tokens: Tokens
    visible: Any
    #: Each sentence's first token, or ``None`` if every token is read.
    starts: Any
    #: The label and the weight of each logit, with 0 at padding.
    labels: Any
    weights: Any
    keys: Any


def dropout_keys(key: int | None, layers: int) -> Keys | None:
    """Return a key for each dropout mask of a pass: three in each layer, and a few more."""
    return None if key is None else Stream(key).keys(np.arange(3 * layers + 3))


def generator_passes(rows: Rows, layers: int, memory: int) -> list[tuple[Rows, GeneratorPass]]:
    """Return the rows in micro-batches that each take about a third of the GPU's ``memory``."""
    found = []
    for part in pieces(rows, MOST_TOKENS * max(1, memory // (9 * 2**30))):
        packed, keys = Packed(part, BUCKETS), dropout_keys(part.dropout, layers)
        weights = packed.padded(part.weights.astype(np.float32))
        inputs = GeneratorPass(packed.tokens, packed.visible, packed.readout(part), weights, keys)
        found.append((part, inputs))
    return found


def discriminator_pass(
    term: Term, packed: Packed, keys: Keys | None
) -> tuple[DiscriminatorPass, Callable[[Floats], Floats]]:
    """Return a term's inputs, and a function that takes the padding out of its logits."""
    count, starts = len(term.batch.ids), packed.starts() if term.weights is None else None
    if starts is None:
        given = list(map(packed.packed, np.broadcast_arrays(term.label, term.weights)))  # type: ignore[arg-type]
    else:
        given = [grown(np.broadcast_to(x, count), starts.shape) for x in (term.label, 1 / count)]
    labels, weights = (each.astype(np.float32) for each in given)
    inputs = DiscriminatorPass(packed.tokens, packed.visible, starts, labels, weights, keys)
    return inputs, packed.unpacked if starts is None else lambda logits: logits[:count]


def unlabelled(batch: Batch) -> Term:
    """Return a term for a batch that is only scored."""
    return Term(batch, lambda logits, *_: logits, 0.0)


def split_update(update: Update) -> tuple[Floats, Update]:
    """Return the learning rate and ε, which change at each step, and the rest of the settings."""
    changing = np.array([update.rate, update.epsilon], np.float32)
    return changing, replace(update, rate=0, epsilon=0)


def mapped(function: Callable[[Any], Any], arrays: Any) -> Any:
    """Apply a function to each array of some nested tuples. ``None`` stays as it is."""
    if not isinstance(arrays, tuple):
        return None if arrays is None else function(arrays)
    make = getattr(arrays, "_make", tuple)
    return make(mapped(function, each) for each in arrays)


def shapes_of(arrays: Any) -> Any:
    """Return all that a program depends on, of some nested tuples of arrays."""
    return mapped(lambda array: (tuple(array.shape), array.dtype), arrays)
