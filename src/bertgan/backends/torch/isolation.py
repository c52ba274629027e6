"""Keeps the caller's PyTorch settings from changing bertgan's results."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import torch

from bertgan.backends.failures import guarded_by


class _ExactProducts:
    """Keeps float32 matrix products exact while any thread is inside a backend's method.

    PyTorch has this setting only for the whole process. It is changed only if the caller has
    lowered it, and is put back when the last of bertgan's calls returns.
    """

    def __init__(self) -> None:
        self._lock, self._calls, self._restore = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._calls += 1
            for products in torch.backends.cuda.matmul, torch.backends.mkldnn.matmul:  # type: ignore[attr-defined]
                if (lowered := products.fp32_precision) not in ("none", "ieee"):
                    self._restore.callback(setattr, products, "fp32_precision", lowered)
                    products.fp32_precision = "ieee"

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._restore.close()


_EXACT_PRODUCTS = _ExactProducts()


@contextmanager
def _default_settings() -> Iterator[None]:
    """Turn gradients on and autocast off, and make new tensors on the CPU, for this thread."""
    with ExitStack() as stack:
        stack.enter_context(_EXACT_PRODUCTS)
        # Leaving inference mode also turns gradients on.
        stack.enter_context(torch.inference_mode(False))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield


#: Decorates each class that implements a port.
guarded = guarded_by(_default_settings)
