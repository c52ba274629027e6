"""What the generator and the discriminator share: the weights with their optimiser."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Generic

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bertgan.backends.jax import tuning
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import Model, named_params
from bertgan.backends.jax.stages import Gradient
from bertgan.ports.generator import Update
from bertgan.ports.text import Floats
from bertgan.process import keep_freed_memory


@guarded
class Learner(Generic[Model]):
    """A model and its AdamW."""

    def __init__(self, model: Model, device: jax.Device) -> None:
        self.model, self.device, self._params = model, device, named_params(model)
        #: The gradient that has been gathered since the last step.
        self.gradient: Gradient = {}
        self.count, self._moments = 0, dict[str, Array]()
        if not tuning.on_gpu(device):
            keep_freed_memory()

    def clip(self, limit: float) -> None:
        if (norm := self._norm()) > limit:
            for names in self._groups(self.gradient):
                scaled = _scaled([self.gradient[name] for name in names], limit / norm)
                self.gradient.update(zip(names, scaled, strict=True))

    def step(self, update: Update) -> float:
        """Clip and step, in place. Returns the gradient's norm before clipping."""
        norm = self._norm()
        scale = {"scale": np.float32(update.clip / max(norm, update.clip))}
        settings = jax.device_put(self.settings(update) | scale, self.device)
        for names in self._groups(self._params):
            gradients = [self.gradient.pop(name, np.float32(0)) for name in names]
            self.hold(names, _adamw(self.held(names), gradients, settings))
        self.count += 1
        return norm

    def settings(self, update: Update) -> dict[str, Any]:
        """Return the optimiser's settings for the next step, as arrays."""
        return {**jax.tree.map(np.float32, asdict(update)), "count": np.int32(self.count)}

    def weights(self, names: Iterable[str]) -> list[Array]:
        return [self._params[name].get_value() for name in names]

    def held(self, names: Sequence[str]) -> list[tuple[Array, Array, Array]]:
        """Return each of the named weights with its two moments."""
        moments, pairs = self._started(), zip(names, self.weights(names), strict=True)
        return [(weight, moments[f"{name}/mu"], moments[f"{name}/nu"]) for name, weight in pairs]

    def hold(self, names: Sequence[str], held: Sequence[Any]) -> None:
        for name, new in zip(names, held, strict=True):
            weight, self._moments[f"{name}/mu"], self._moments[f"{name}/nu"] = new
            self._params[name].set_value(weight)

    def state(self) -> dict[str, Floats]:
        weights = {f"{name}/weight": param.get_value() for name, param in self._params.items()}
        arrays = {"count": np.int32(self.count)} | weights | self._started()
        return {key: np.asarray(array) for key, array in arrays.items()}

    def restore(self, state: Mapping[str, Floats]) -> None:
        put = partial(jax.device_put, device=self.device, may_alias=False)
        self.count = int(state["count"])
        for name, param in self._params.items():
            param.set_value(put(state[f"{name}/weight"]))
            self._moments |= {key: put(state[key]) for key in (f"{name}/mu", f"{name}/nu")}

    def _started(self) -> dict[str, Array]:
        """Return AdamW's moments, which take no memory until they are needed."""
        self._moments = self._moments or {
            f"{name}/{part}": _zeros(param.get_value())
            for name, param in self._params.items()
            for part in ("mu", "nu")
        }
        return self._moments

    def _norm(self) -> float:
        groups = self._groups(self.gradient)
        squares = jax.device_get([_squares([self.gradient[n] for n in names]) for names in groups])
        return float(np.sqrt(sum(each for group in squares for each in group)))

    def _groups(self, names: Iterable[str]) -> list[list[str]]:
        """Return the names of the weights that each program takes.

        A GPU would wait for the host between programs. On a CPU, each shape of weight has a small
        one, which compiles sooner, and frees its gradient at once.
        """
        alone = [[name] for name in names]
        return [list(names)] if alone and tuning.on_gpu(self.device) else alone


# It reads only a shape. Were the array dropped as unused, it would run on device 0.
_zeros = tuning.jit(jnp.zeros_like, keep_unused=True)


@partial(tuning.jit, donate_argnums=0)
def _scaled(arrays: list[Array], factor: float) -> list[Array]:
    return [x * factor for x in arrays]


@tuning.jit
def _squares(arrays: list[Array]) -> Array:
    return jnp.stack([jnp.square(x).sum() for x in arrays])


def adamw(held: list[Any], gradients: list[Any], update: dict[str, Any]) -> list[Any]:
    """``held`` has each weight with its two moments."""
    rule = optax.adamw(
        update["rate"], *update["betas"], eps=update["epsilon"], weight_decay=update["weight_decay"]
    )
    weights, mu, nu = zip(*held, strict=True)
    state = optax.ScaleByAdamState(update["count"], mu, nu), *rule.init(weights)[1:]
    scaled = tuple(each * update["scale"] for each in gradients)
    changes, (adam, *_) = rule.update(scaled, state, weights)
    return list(zip(optax.apply_updates(weights, changes), adam.mu, adam.nu, strict=True))


_adamw = tuning.jit(adamw, donate_argnums=0)
