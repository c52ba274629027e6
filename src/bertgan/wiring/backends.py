"""Backends by name: bertgan's two, and any that other packages offer by entry point."""

from importlib.metadata import EntryPoint, entry_points

from bertgan.config import Config
from bertgan.errors import BertganError
from bertgan.ports import Backend

_GROUP = "bertgan.backends"
_BUILT_IN = {
    "torch": EntryPoint("torch", "bertgan.backends.torch:TorchBackend", _GROUP),
    "jax": EntryPoint("jax", "bertgan.backends.jax:JaxBackend", _GROUP),
}
_CURES = {
    "torch": "In bertgan's folder, run: pip install .",
    "jax": 'In bertgan\'s folder, run: pip install ".[jax]"',
}


def find_backend(name: str) -> EntryPoint:
    """Where the backend's class is. Nothing is imported."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    offered = entry_points(group=_GROUP)
    if name not in offered.names:
        known = ", ".join([*_BUILT_IN, *sorted(offered.names)])
        raise BertganError(f"There is no backend {name!r}. Use one of {known}.")
    return offered[name]


def load_backend(config: Config) -> Backend:
    """The backend that the settings name, on their device."""
    try:
        build = find_backend(config.backend).load()
        backend: Backend = build(config.device, config.precision, config.training.precision)
    except ModuleNotFoundError as error:
        raise BertganError(
            f"The backend {config.backend} needs {error.name}, which is not installed. "
            + _CURES.get(config.backend, "Install it.")
        ) from error
    return backend
