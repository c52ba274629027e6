"""CUDA graphs, which launch all the kernels of a function at once."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import torch

from bertgan.backends.failures import Shortcut
from bertgan.backends.passes import MOST_PROGRAMS, mapped, shapes_of
from bertgan.backends.torch.threads import PROCESS_STATE
from bertgan.backends.torch.transfer import send_all

RECORDING = Shortcut("The work goes on without CUDA graphs, which is slower")


def serves(device: torch.device) -> bool:
    """Return whether the device does its arithmetic faster than the host can ask for it."""
    return device.type != "cpu"


class Graphs:
    """Runs functions of tensors. Each is recorded once for a shape of its inputs, and replayed.

    A function may read nothing back to the host. Any tensors that it uses besides its inputs, such
    as weights, must stay at their addresses.
    """

    def __init__(self, device: torch.device, patience: int = 1) -> None:
        """A function first runs ``patience`` times unrecorded, which also warms its kernels up."""
        self._device, self._patience, self._calls = device, patience, Counter[Hashable]()
        self._recorded: dict[Hashable, tuple[Any, Callable[[], Any]]] = {}
        self._pool: list[Any] = []

    def __call__(self, function: Callable[..., Any], inputs: tuple[Any, ...], **fixed: Any) -> Any:
        """Return ``function(*inputs, **fixed)``. The inputs are nested tuples of any arrays."""
        key = getattr(function, "__func__", function), *fixed.items(), shapes_of(inputs)
        given, bound = send_all(inputs, self._device), partial(function, **fixed)
        self._calls[key] += 1
        due = self._calls[key] > self._patience and len(self._recorded) < MOST_PROGRAMS
        if not (due or key in self._recorded):
            return bound(*given)
        return RECORDING(partial(self._replayed, key, bound, given), partial(bound, *given))

    def forget(self) -> None:
        """Drop the graphs, because a tensor that they use has been replaced."""
        self._recorded.clear()
        self._calls.clear()
        self._pool.clear()

    def _replayed(self, key: Hashable, function: Callable[..., Any], given: Any) -> Any:
        if key not in self._recorded:
            buffers = mapped(torch.clone, given)
            with PROCESS_STATE:
                replay = record(partial(function, *buffers), self._device, self._pool)
            self._recorded[key] = _leaves(buffers), replay
        buffers, replay = self._recorded[key]
        for buffer, tensor in zip(buffers, _leaves(given), strict=True):
            buffer.copy_(tensor)
        # The graphs share their memory, so the next replay of any overwrites these outputs.
        return mapped(torch.clone, replay())


def record(work: Callable[[], Any], device: torch.device, pool: list[Any]) -> Callable[[], Any]:
    """Record the work without doing it. ``pool`` keeps the memory and the stream of all graphs."""
    with torch.cuda.device(device):
        pool[:] = pool or (torch.cuda.graph_pool_handle(), torch.cuda.Stream())
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool[0], pool[1], capture_error_mode="thread_local"):
            outputs = work()

    def replay() -> Any:
        with torch.cuda.device(device):
            graph.replay()
        return outputs

    return replay


def _leaves(tensors: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    mapped(found.append, tensors)
    return found
