"""What the generator and the discriminator share: the weights with their optimiser."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, Generic

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.loading import Model, named_params
from bertgan.domain.noise import Stream
from bertgan.ports import Floats, Update


@reports_memory
class Learner(Generic[Model]):
    """A model and its AdamW. A gradient has the model's own structure."""

    def __init__(self, model: Model, device: jax.Device) -> None:
        self.model, self.device = model, device
        self._state: Any = None

    def zero_gradient(self) -> Model:
        zeros: Model = _zeros(self.model)
        return zeros

    def step(self, gradient: Model, update: Update) -> float:
        """Clip and step, in place. Returns the gradient's norm before clipping."""
        gradient, norm = clip(gradient, update.clip)
        settings = jax.tree.map(np.float32, asdict(update))
        self.model, self._state = _adamw(self.model, self._started(), gradient, settings)
        return float(norm)

    def state(self) -> dict[str, Floats]:
        adam = self._started()[0]
        return {"count": np.asarray(adam.count)} | {
            key: np.asarray(param.get_value()) for key, param in self._params(adam).items()
        }

    def restore(self, state: Mapping[str, Floats]) -> None:
        put = partial(jax.device_put, device=self.device, may_alias=False)
        adam, *rest = _start(self.model)
        for key, param in self._params(adam).items():
            param.set_value(put(state[key]))
        self._state = adam._replace(count=put(state["count"])), *rest

    def _started(self) -> Any:
        """AdamW's state, which takes no memory until it is needed."""
        if self._state is None:
            self._state = _start(self.model)
        return self._state

    def _params(self, adam: optax.ScaleByAdamState) -> dict[str, nnx.Param[jax.Array]]:
        return {
            f"{name}/{part}": param
            for part, tree in {"weight": self.model, "mu": adam.mu, "nu": adam.nu}.items()
            for name, param in named_params(tree).items()
        }


def dropout_key(key: int | None, *part: int) -> np.int32 | None:
    """The key for one part of a pass, such as one chunk."""
    return None if key is None else np.int32(Stream(key).keys(*part)[0])


def at_precision(arrays: Any, precision: str) -> Any:
    """A copy to compute with. The weights and their gradients stay float32."""
    return jax.tree.map(lambda array: array.astype(precision), arrays)


def add(total: Model, gradient: Model) -> Model:
    summed: Model = jax.tree.map(jnp.add, total, gradient)
    return summed


@partial(jax.jit, donate_argnums=0)
def clip(gradient: Model, limit: float) -> tuple[Model, jax.Array]:
    """The gradient, scaled down to a global norm of at most ``limit``, and the norm it had."""
    norm = optax.tree.norm(gradient)
    return optax.tree.scale(jnp.minimum(1, limit / norm), gradient), norm


# These two read only shapes. Were the model dropped as unused, they would run on device 0.
@partial(jax.jit, keep_unused=True)
def _zeros(model: Model) -> Any:
    return optax.tree.zeros_like(model)


@partial(jax.jit, keep_unused=True)
def _start(model: Model) -> Any:
    return optax.adamw(0.0).init(model)


@partial(jax.jit, donate_argnums=(0, 1))
def _adamw(model: Model, state: Any, gradient: Model, update: dict[str, Any]) -> tuple[Model, Any]:
    adamw = optax.adamw(
        update["rate"], *update["betas"], eps=update["epsilon"], weight_decay=update["weight_decay"]
    )
    changes, state = adamw.update(gradient, state, model)
    return optax.apply_updates(model, changes), state
