"""The layers that BERT and GPT share. Weights keep the layout of their checkpoints."""

from collections.abc import Callable
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from bertgan.backends.jax.loading import Stored
from bertgan.domain.noise import dropout_keeps

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    # JAX's own exact GELU uses erfc, which is far slower to compile.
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


def exactly(rule: str, x: Array, y: Array) -> Array:
    """Return ``contract``'s result in float32, whatever the inputs' precision."""
    if rule.startswith("...") and x.size == x.shape[-1] and x.dtype == jnp.bfloat16:
        # For a single row, a CPU would first convert all of y to float32.
        return exactly(rule, jnp.stack([x, jnp.zeros_like(x)]), y)[0]
    return contract(rule, x, y, preferred_element_type=jnp.float32)


#: The array namespace ``xp`` that the domain's sampling and decoding steps use, for JAX.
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
    """Computes ``x Wᵀ + b``. GPT stores ``W`` transposed."""

    def __init__(
        self, stored: Stored, name: str, inputs: int, outputs: int, *, transposed: bool = False
    ) -> None:
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        self.weight = stored.take(f"{name}.weight", *shape)
        self.bias = stored.take(f"{name}.bias", outputs)
        self.rule = "...i,io->...o" if transposed else "...i,oi->...o"

    def __call__(self, x: Array) -> Array:
        product, weight = exactly if x.dtype == jnp.float32 else contract, self.weight[...]
        return (product(self.rule, x.astype(weight.dtype), weight) + self.bias[...]).astype(x.dtype)


class ExactLinear(Linear):
    """A layer that a CPU leaves in float32, because a softmax magnifies its rounding errors."""


class LayerNorm(nnx.Module):
    """A layer norm whose statistics are float32 at any precision."""

    def __init__(self, stored: Stored, name: str, size: int, epsilon: float) -> None:
        self.weight = stored.take(f"{name}.weight", size)
        self.bias = stored.take(f"{name}.bias", size)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        centred = x.astype(jnp.float32) - x.mean(-1, jnp.float32, keepdims=True)
        unit = centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + self.epsilon)
        return (unit * self.weight[...] + self.bias[...]).astype(x.dtype)


def decoded(x: Array, decoder: Any, bias: Any, tokens: Any = ...) -> Array:
    """Return the logits of some tokens, or of all, in float32."""
    # Logits reach 80, where neighbouring bfloat16 values are 0.5 apart.
    logits = exactly("...h,vh->...v", x, decoder[tokens].astype(x.dtype))
    return logits if bias is None else logits + bias[tokens]


class Dropout(NamedTuple):
    """Dropout whose mask is a hash of ``key``. If the key is ``None``, it changes nothing."""

    key: Any = None
    rate: Any = None

    def __call__(self, x: Array) -> Array:
        if self.key is None:
            return x
        indices = jnp.arange(x.size, dtype=jnp.int32).reshape(x.shape)
        keeps = dropout_keeps(self.key, indices, self.rate)
        return jnp.where(keeps, x / (1 - self.rate), 0).astype(x.dtype)


NO_DROPOUT = Dropout()


class Dropouts:
    """Returns a new :class:`Dropout` at each call, with the next of a pass's keys."""

    def __init__(self, keys: Any) -> None:
        self._keys, self._calls = keys, count()

    def __call__(self, rate: float) -> Dropout:
        if self._keys is None or not rate:
            return NO_DROPOUT
        return Dropout(self._keys[next(self._calls)], np.float32(rate))


def activation(name: str) -> str:
    """Check an activation's name, and return it.

    Modules store the name and not the function, because equal names have equal hashes.
    """
    if name not in ACTIVATIONS:
        raise KeyError(name)
    return name
