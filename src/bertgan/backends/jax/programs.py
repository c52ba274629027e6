"""Jitting a whole training step: the forward and backward passes, clipping and AdamW."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.loading import names_of
from bertgan.backends.jax.stages import at_precision
from bertgan.backends.jax.training import Learner, adamw
from bertgan.backends.passes import MOST_PROGRAMS, shapes_of
from bertgan.ports.generator import Update


class Part(NamedTuple):
    """One pass of a program: ``function(model, inputs, *fixed)``.

    In a training step it returns a loss and a result. Otherwise it returns only a result.
    """

    function: Callable[..., Any]
    fixed: tuple[Hashable, ...] = ()
    #: If given, the gradient of the parts up to and including this one is clipped to this norm.
    clip: float | None = None


class Programs:
    """Runs a learner's programs. It passes plain lists of arrays, which JAX dispatches fastest."""

    def __init__(self, learner: Learner[Any], precision: str) -> None:
        self._learner, self._names = learner, names_of(learner.model)
        self._model = jax.tree.structure(learner.model), precision
        self._built = set[Hashable]()

    def admit(self, parts: tuple[Part, ...], inputs: Any) -> bool:
        """Return whether this program is built, or there is room for another."""
        key = parts, shapes_of(inputs)
        if len(self._built) < MOST_PROGRAMS:
            self._built.add(key)
        return key in self._built

    def read(self, parts: tuple[Part, ...], inputs: Any) -> Any:
        return _reading(self._model, parts, self._learner.weights(self._names), inputs)

    def step(
        self, parts: tuple[Part, ...], inputs: Any, update: Update, after: tuple[Part, ...] = ()
    ) -> tuple[list[Any], Array]:
        """Return each part's result, those ``after`` the update too, and the gradient's norm."""
        learner, names = self._learner, self._names
        given = learner.held(names), inputs, learner.settings(update)
        held, results, norm = _whole_step(self._model, parts, after, *given)
        learner.hold(names, held)
        learner.count += 1
        return results, norm


def _applied(model: Any, part: Part, weights: Any, inputs: Any) -> Any:
    tree, precision = model
    return part.function(
        at_precision(jax.tree.unflatten(tree, weights), precision), inputs, *part.fixed
    )


@partial(tuning.jit, static_argnums=(0, 1))
def _reading(model: Any, parts: tuple[Part, ...], weights: Any, inputs: Any) -> list[Any]:
    return [_applied(model, part, weights, each) for part, each in zip(parts, inputs, strict=True)]


@partial(tuning.jit, static_argnums=(0, 1, 2), donate_argnums=3)
def _whole_step(
    model: Any,
    parts: tuple[Part, ...],
    after: tuple[Part, ...],
    held: list[Any],
    inputs: Any,
    settings: dict[str, Any],
) -> tuple[list[Any], list[Any], Array]:
    weights, results = [each[0] for each in held], []
    total = list(map(jnp.zeros_like, weights))
    for part, each in zip(parts, inputs, strict=False):
        gradients, result = jax.grad(partial(_applied, model, part), has_aux=True)(weights, each)
        total = list(map(jnp.add, total, gradients))
        if part.clip is not None:
            factor = part.clip / jnp.maximum(optax.tree.norm(total), part.clip)
            total = [factor * gradient for gradient in total]
        results.append(result)
    norm = optax.tree.norm(total)
    scale = settings["clip"] / jnp.maximum(norm, settings["clip"])
    held = adamw(held, total, settings | {"scale": scale})
    weights, rest = [each[0] for each in held], zip(after, inputs[len(parts) :], strict=True)
    return held, results + [_applied(model, part, weights, each) for part, each in rest], norm
