"""What the generator and the discriminator share: the weights with their optimiser."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, Generic

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.loading import Model, named_params
from bertgan.backends.jax.stages import Gradient
from bertgan.ports import Floats, Update


@reports_memory
class Learner(Generic[Model]):
    """A model and its AdamW. Weights are updated one by one, and each shape has a program."""

    def __init__(self, model: Model, device: jax.Device) -> None:
        self.model, self.device, self._params = model, device, named_params(model)
        #: What has been gathered since the last step.
        self.gradient: Gradient = {}
        self._count, self._moments = 0, dict[str, Array]()

    def clip(self, limit: float) -> None:
        if (norm := self._norm()) > limit:
            self.gradient = {n: _scaled(x, limit / norm) for n, x in self.gradient.items()}

    def step(self, update: Update) -> float:
        """Clip and step, in place. Returns the gradient's norm before clipping."""
        norm, moments = self._norm(), self._started()
        given = asdict(update) | {"scale": update.clip / max(norm, update.clip)}
        given = jax.tree.map(np.float32, given) | {"count": np.int32(self._count)}
        settings = jax.device_put(given, self.device)
        for name, param in self._params.items():
            mu, nu, slope = f"{name}/mu", f"{name}/nu", self.gradient.pop(name, np.float32(0))
            weight, moments[mu], moments[nu] = _adamw(
                param.get_value(), moments[mu], moments[nu], slope, settings
            )
            param.set_value(weight)
        self._count += 1
        return norm

    def state(self) -> dict[str, Floats]:
        weights = {f"{name}/weight": param.get_value() for name, param in self._params.items()}
        arrays = {"count": np.int32(self._count)} | weights | self._started()
        return {key: np.asarray(array) for key, array in arrays.items()}

    def restore(self, state: Mapping[str, Floats]) -> None:
        put = partial(jax.device_put, device=self.device, may_alias=False)
        self._count = int(state["count"])
        for name, param in self._params.items():
            param.set_value(put(state[f"{name}/weight"]))
            self._moments |= {key: put(state[key]) for key in (f"{name}/mu", f"{name}/nu")}

    def _started(self) -> dict[str, Array]:
        """AdamW's moments, which take no memory until they are needed."""
        self._moments = self._moments or {
            f"{name}/{part}": _zeros(param.get_value())
            for name, param in self._params.items()
            for part in ("mu", "nu")
        }
        return self._moments

    def _norm(self) -> float:
        return float(np.sqrt(sum(jax.device_get(list(map(_squares, self.gradient.values()))))))


_scaled = jax.jit(jnp.multiply, donate_argnums=0)
# It reads only a shape. Were the array dropped as unused, it would run on device 0.
_zeros = jax.jit(jnp.zeros_like, keep_unused=True)


@jax.jit
def _squares(x: Array) -> Array:
    return jnp.square(x).sum()


@partial(jax.jit, donate_argnums=(0, 1, 2))
def _adamw(weight: Array, mu: Array, nu: Array, slope: Array, update: dict[str, Any]) -> Any:
    adamw = optax.adamw(
        update["rate"], *update["betas"], eps=update["epsilon"], weight_decay=update["weight_decay"]
    )
    state = optax.ScaleByAdamState(update["count"], mu, nu), *adamw.init(weight)[1:]
    change, (adam, *_) = adamw.update(slope * update["scale"], state, weight)
    return weight + change, adam.mu, adam.nu
