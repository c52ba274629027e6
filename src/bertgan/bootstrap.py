"""Backends by name: bertgan's two, and any that other packages offer by entry point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, cast

from bertgan.config import Config
from bertgan.errors import BertganError, OutOfMemory
from bertgan.ports import Backend

_GROUP = "bertgan.backends"
_BUILT_IN = {
    "torch": EntryPoint("torch", "bertgan.backends.torch:TorchBackend", _GROUP),
    "jax": EntryPoint("jax", "bertgan.backends.jax:JaxBackend", _GROUP),
}
_INSTALL_ADVICE = {
    "torch": "In bertgan's folder, run: pip install .",
    "jax": 'In bertgan\'s folder, run: pip install ".[jax]"',
}
# Maps each loading method of a backend to what it loads, and what to change if that does not fit.
_OUT_OF_MEMORY_ADVICE = {
    "sampler": "the model. Choose a smaller model, or the precision bfloat16",
    "generator": "the model to train. Choose a smaller model",
    "discriminator": "the discriminator. Choose a smaller model, or training.estimator=mlm",
    "causal": "the baseline or the judge. Choose a smaller baseline.model or scoring.judge",
}


def find_backend(name: str) -> EntryPoint:
    """Return the entry point of the backend's class, without importing it."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    offered = entry_points(group=_GROUP)
    if name not in offered.names:
        known = ", ".join([*_BUILT_IN, *sorted(offered.names)])
        raise BertganError(f"There is no backend {name!r}. Use one of {known}.")
    return offered[name]


def load_backend(config: Config) -> Backend:
    """Import and construct the backend that the settings name, on their device."""
    training = config.training.precision
    if (training, config.precision) == ("auto", "float32"):  # the user wants no rounding
        training = "float32"
    try:
        build = find_backend(config.backend).load()
        backend = _WithMemoryAdvice(build(config.device, config.precision, training))
    except ModuleNotFoundError as error:
        raise BertganError(
            f"The backend {config.backend} needs {error.name}, which is not installed. "
            + _INSTALL_ADVICE.get(config.backend, "Install it.")
        ) from error
    return cast(Backend, backend)


@dataclass(frozen=True)
class _WithMemoryAdvice:
    """A backend that says which setting to change when a model does not fit on the device."""

    backend: Backend

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.backend, name)
        return (
            partial(_load, found, _OUT_OF_MEMORY_ADVICE[name])
            if name in _OUT_OF_MEMORY_ADVICE
            else found
        )


def _load(method: Callable[..., Any], advice: str, *arguments: Any, **options: Any) -> Any:
    try:
        return method(*arguments, **options)
    except OutOfMemory:
        raise OutOfMemory(
            f"The device ran out of memory while loading {advice}, or use another device."
        ) from None
