"""Keeps the caller's JAX settings from changing bertgan's results."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax

from bertgan.backends.failures import guarded_by


@contextmanager
def _default_settings() -> Iterator[None]:
    """Use JAX's default types, promotion rules and checks, for this thread."""
    with (
        jax.enable_x64(False),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.transfer_guard("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


#: Decorates each class that implements a port.
guarded = guarded_by(_default_settings)
