"""A forward pass as a chain of jitted stages, and its backward pass.

All of a model's layers share their compiled stages, so a new shape compiles in about a second.
Gradients accumulate in place, in donated buffers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
from jax import Array
from jax.ad_checkpoint import checkpoint_name

from bertgan.backends.jax import tuning
from bertgan.backends.jax.layers import ExactLinear, Linear
from bertgan.backends.jax.loading import names_of

#: Each weight's gradient, by its stored name.
Gradient = dict[str, Array]
#: A stage takes some weights, the last stage's output, and any other arrays. If it returns a pair,
#: only the first has a gradient.
Stage = Callable[..., Any]


def at_precision(arrays: Any, precision: str) -> Any:
    """Cast the matrices to ``precision``, and leave biases and norms unchanged.

    A CPU casts only linear layers. Its embeddings, and so its hidden states, stay in float32,
    because it uses its bfloat16 instructions only for a product whose result is float32.
    """

    def cast(part: Any) -> Any:
        return jax.tree.map(lambda x: x.astype(precision) if x.ndim > 1 else x, part)

    if tuning.on_gpu(jax.devices()[0]):
        return cast(arrays)
    return jax.tree.map(lambda x: cast(x) if _is_cast(x) else x, arrays, is_leaf=_is_cast)


def _is_cast(node: Any) -> bool:
    return isinstance(node, Linear) and not isinstance(node, ExactLinear)


def kept(array: Array) -> Array:
    """Mark a small result that the backward pass should be given, and not compute again."""
    marked: Array = checkpoint_name(array, "kept")
    return marked


class Stages:
    """Runs each stage as its own program. If ``learning``, it keeps what the gradient needs."""

    def __init__(self, precision: str, learning: bool) -> None:
        self.precision, self._learning = precision, learning
        self._taken: list[tuple[Any, Any]] = []

    def __call__(self, stage: Stage, weights: Any, x: Any, *given: Any, **static: Any) -> Any:
        inputs = (stage, self.precision, *static.items()), weights, x, given
        if not self._learning:
            return _run(*inputs)
        y, pullback = _forward(*inputs)
        self._taken.append(((weights, x), pullback))
        return y

    def learn(self, cotangent: Any, gradient: Gradient) -> None:
        """Add to the gradient, given ∂loss/∂(the last stage's output), and free the activations."""
        while self._taken:
            inputs, pullback = self._taken.pop()
            names = names_of(inputs[0])
            sums, cotangent = _backward(list(map(gradient.get, names)), inputs, pullback, cotangent)
            gradient.update(zip(names, _awaited(sums), strict=True))

    def words_gradient(self, cotangent: Any) -> Array:
        """Return the gradient with respect to the tokens' word embeddings."""
        for inputs, pullback in reversed(self._taken[1:]):
            _, cotangent = _backward([], inputs, pullback, cotangent)
        first: Array = cotangent
        return first


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Input:
    """A placeholder for a stage's input in its residuals, which ``jit`` would otherwise copy."""

    number: int


def _is_input(node: Any) -> bool:
    return isinstance(node, _Input)


def _awaited(arrays: list[Array]) -> list[Array]:
    """Wait for the arrays on a CPU, where queued programs already hold their memory."""
    return [each if tuning.on_gpu(each.device) else each.block_until_ready() for each in arrays]


def _applied(kind: Any, weights: Any, x: Any, given: Any) -> Any:
    stage, precision, *static = kind
    return stage(at_precision(weights, precision), x, *given, **dict(static))


_run = tuning.jit(_applied, static_argnums=0)


@partial(tuning.jit, static_argnums=0)
def _forward(kind: Any, weights: Any, x: Any, given: Any) -> tuple[Any, Any]:
    def paired(weights: Any, x: Any) -> Any:
        y = _applied(kind, weights, x, given)
        return (y[0] if isinstance(y, tuple) else y), y

    # All but the matrix products is quicker to work out again than to store.
    policies = jax.checkpoint_policies
    marked = policies.save_only_these_names("kept")
    policy = policies.save_from_both_policies(policies.dots_saveable, marked)
    _, pullback, y = jax.vjp(
        jax.checkpoint(paired, policy=policy, prevent_cse=False), weights, x, has_aux=True
    )
    inputs = {id(each): _Input(n) for n, each in enumerate(jax.tree.leaves((weights, x)))}
    return y, jax.tree.map(lambda each: inputs.get(id(each), each), pullback)


@partial(tuning.jit, donate_argnums=0)
def _backward(
    sums: list[Any], inputs: Any, pullback: Any, cotangent: Any
) -> tuple[list[Array], Any]:
    arrays, (held, tree) = jax.tree.leaves(inputs), jax.tree.flatten(pullback, _is_input)
    held = [arrays[each.number] if _is_input(each) else each for each in held]
    by_weights, by_x = jax.tree.unflatten(tree, held)(cotangent)
    pairs = zip(sums, jax.tree.leaves(by_weights), strict=False)
    return [new if old is None else old + new for old, new in pairs], by_x
