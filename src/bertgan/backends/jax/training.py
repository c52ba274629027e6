"""What the generator and the discriminator share: the weights with their optimiser."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any, Generic

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.loading import Model, named_params
from bertgan.backends.jax.stages import Gradient, names_of
from bertgan.ports import Floats, Update


@reports_memory
class Learner(Generic[Model]):
    """A model and its AdamW."""

    def __init__(self, model: Model, device: jax.Device) -> None:
        self.model, self.device = model, device
        self._state: Any = None

    @cached_property
    def gradient(self) -> Gradient:
        """What has been gathered since the last step."""
        zeros: Gradient = _zeros(self.model)
        return zeros

    def clip(self, limit: float) -> None:
        self.gradient = _scaled(self.gradient, _norm(self.gradient), limit)

    def step(self, update: Update) -> float:
        """Clip and step, in place. Returns the gradient's norm before clipping."""
        norm, settings = _norm(self.gradient), jax.tree.map(np.float32, asdict(update))
        self.model, self._state = _adamw(self.model, self._started(), self.gradient, norm, settings)
        self.gradient = _cleared(self.gradient)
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


_norm = jax.jit(optax.tree.norm)


@partial(jax.jit, donate_argnums=0)
def _scaled(gradient: Gradient, norm: jax.Array, limit: float) -> Any:
    """The gradient, scaled down to a global norm of at most ``limit``."""
    return optax.tree.scale(jnp.minimum(1, limit / norm), gradient)


# These read only shapes. Were their argument dropped as unused, they would run on device 0.
@partial(jax.jit, keep_unused=True)
def _zeros(model: Model) -> Any:
    return dict(zip(names_of(model), map(jnp.zeros_like, jax.tree.leaves(model)), strict=True))


_cleared = jax.jit(optax.tree.zeros_like, donate_argnums=0, keep_unused=True)


@partial(jax.jit, keep_unused=True)
def _start(model: Model) -> Any:
    return optax.adamw(0.0).init(model)


@partial(jax.jit, donate_argnums=(0, 1))
def _adamw(
    model: Model, state: Any, gradient: Gradient, norm: jax.Array, update: dict[str, Any]
) -> tuple[Model, Any]:
    adamw = optax.adamw(
        update["rate"], *update["betas"], eps=update["epsilon"], weight_decay=update["weight_decay"]
    )
    slopes = map(_scaled(gradient, norm, update["clip"]).get, names_of(model))
    changes, state = adamw.update(
        jax.tree.unflatten(jax.tree.structure(model), slopes), state, model
    )
    return optax.apply_updates(model, changes), state
