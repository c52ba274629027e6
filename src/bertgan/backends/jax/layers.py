"""The layers that BERT and GPT share. Weights keep the layout of their checkpoints."""

import math
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.backends.jax.loading import Stored
from bertgan.domain.noise import fold, unit_interval

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    # JAX's own uses erfc, which is far slower to compile.
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    "gelu_new": partial(jax.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(jax.nn.gelu, approximate=True),
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
    "swish": jax.nn.silu,
    "tanh": jnp.tanh,
}

# By default a GPU would round float32 operands to 10 bits.
contract = partial(jnp.einsum, precision=jax.lax.Precision.HIGHEST)

#: JAX's spelling of what the domain's steps need.
ARRAYS = SimpleNamespace(
    float32=jnp.float32,
    log=jnp.log,
    log1p=jnp.log1p,
    where=jnp.where,
    amax=jnp.amax,
    maximum=jnp.maximum,
    roll=jnp.roll,
    concatenate=jnp.concatenate,
    stack=jnp.stack,
    top_k=jax.lax.top_k,
    indices=lambda x: jnp.arange(x.shape[-1], dtype=jnp.int32),
    take=lambda x, at: jnp.take_along_axis(x, at[..., None], -1)[..., 0],
)


class Linear(nnx.Module):
    """``x Wᵀ + b``. GPT stores ``W`` transposed."""

    def __init__(
        self, stored: Stored, name: str, inputs: int, outputs: int, *, transposed: bool = False
    ) -> None:
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        self.weight = stored.take(f"{name}.weight", *shape)
        self.bias = stored.take(f"{name}.bias", outputs)
        self.rule = "...i,io->...o" if transposed else "...i,oi->...o"

    def __call__(self, x: Array) -> Array:
        return contract(self.rule, x, self.weight[...]) + self.bias[...]


class LayerNorm(nnx.Module):
    """Its statistics are float32 at any precision."""

    def __init__(self, stored: Stored, name: str, size: int, epsilon: float) -> None:
        self.weight = stored.take(f"{name}.weight", size)
        self.bias = stored.take(f"{name}.bias", size)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        centred = x.astype(jnp.float32) - x.mean(-1, jnp.float32, keepdims=True)
        unit = centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + self.epsilon)
        return (unit * self.weight[...] + self.bias[...]).astype(x.dtype)


class Dropout(NamedTuple):
    """A mask, in which an entry's draw comes from its key and the sum of its two numbers."""

    keys: Any = None
    rows: Any = None
    columns: Any = None
    rate: Any = None

    def __call__(self, x: Array) -> Array:
        if self.keys is None:
            return x
        draws = unit_interval(fold(self.keys, self.rows + self.columns), jnp.float32)
        return jnp.where(draws > self.rate, x / (1 - self.rate), 0).astype(x.dtype)


NO_DROPOUT = Dropout()


class Lengths(NamedTuple):
    """Stands for a mask that hides only the padding at the end of each row, as cuDNN wants it."""

    #: ``[rows]``, in int32.
    lengths: Array


#: ``[rows, query, key]``: which tokens each token attends to.
Visible = Array | Lengths


def attend(
    query: Array,
    key: Array,
    value: Array,
    visible: Visible,
    heads: int,
    drop: Dropout = NO_DROPOUT,
) -> Array:
    """Multi-head attention on ``[rows, tokens, hidden]``."""
    q, k, v = (x.reshape(*x.shape[:2], heads, -1) for x in (query, key, value))
    if isinstance(visible, Lengths):
        if q.shape == k.shape:  # the last layer's few queries would not fill cuDNN's tiles
            return jax.nn.dot_product_attention(
                q, k, v, key_value_seq_lengths=visible.lengths, implementation="cudnn"
            ).reshape(query.shape)
        visible = jnp.arange(k.shape[1]) < visible.lengths[:, None, None]
    scores = contract("bqhd,bkhd->bhqk", q, k).astype(jnp.float32) / math.sqrt(q.shape[-1])
    visible = visible[:, None] if visible.ndim == 3 else visible[:, jnp.arange(heads) % 2]
    weights = jax.nn.softmax(jnp.where(visible, scores, -jnp.inf))
    return contract("bhqk,bkhd->bqhd", drop(weights).astype(v.dtype), v).reshape(query.shape)


def activation(name: str) -> str:
    """The name, if it is known: a module keeps the name, which hashes alike in every instance."""
    if name not in ACTIVATIONS:
        raise KeyError(name)
    return name
