"""The sampling step as one compiled program, for work that is long enough to repay compiling."""

import threading
from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from bertgan.backends.failures import Shortcut
from bertgan.backends.shapes import Shape
from bertgan.backends.torch.bert import MaskedLM
from bertgan.backends.torch.step import redraw
from bertgan.backends.torch.threads import PROCESS_STATE

# Work is counted in tokens through the model. On an H100, compiling bert-base's step takes about
# 45 seconds, and saves a second for every 8 million.
_WORK_THAT_REPAYS = 400_000_000
# However few its tokens, a step takes the time to launch its kernels.
_LEAST_WORK = 25_000
# Further shapes run uncompiled. PyTorch may compile a few programs for each shape, and fails at its
# 257th program.
_MOST_SHAPES, _MOST_PROGRAMS = 32, 256


def compilable(model: nn.Module) -> bool:
    """Return whether the model is bertgan's own, in bfloat16 on a GPU, and so may be compiled.

    Float32 stays uncompiled, as the reference.
    """
    if not isinstance(model, MaskedLM):
        return False
    return model.table.is_cuda and model.encoder.precision == torch.bfloat16


class Compiler:
    """Decides what to compile. Programs outlive samplers, so a process needs just one."""

    def __init__(self) -> None:
        self._taken = Counter[Hashable]()
        self._chosen = set[Hashable]()
        self._programs: dict[str, Any] = {}
        self._shortcut = Shortcut(
            "uncompiled, which is slower. Compiling needs Triton, a C compiler and a GPU of the "
            "Ampere generation or later"
        )

    def chooses(self, kind: Hashable, shape: Shape, steps: int, ahead: int) -> bool:
        """Return whether to compile the next ``steps``, of the ``ahead`` that a plan has left.

        ``kind`` holds all that a program depends on, besides the shape.
        """
        key = kind, shape
        work = (self._taken[key] + ahead) * max(shape.tokens, _LEAST_WORK)
        if len(self._chosen) < _MOST_SHAPES and work >= _WORK_THAT_REPAYS:
            self._chosen.add(key)
        self._taken[key] += steps
        return key in self._chosen

    def step(self, shape: Shape, *arguments: Any, **keywords: Any) -> tuple[Tensor, Tensor]:
        """Call ``redraw``, compiled if this machine can compile it."""
        with PROCESS_STATE:
            fast = partial(self._compiled, shape, *arguments, **keywords)
            return self._shortcut(fast, partial(redraw, *arguments, **keywords))

    def _compiled(self, shape: Shape, *arguments: Any, **keywords: Any) -> tuple[Tensor, Tensor]:
        # A CUDA graph saves only the launches, and never frees its memory, so a large step does not
        # use one. Before PyTorch 2.13, graphs work on one thread only (pytorch#123177).
        graphed = shape.small and threading.current_thread() is threading.main_thread()
        mode = "reduce-overhead" if graphed else "default"
        if mode not in self._programs:
            self._programs[mode] = torch.compile(redraw, mode=mode, fullgraph=True, dynamic=False)
        if graphed:
            torch.compiler.cudagraph_mark_step_begin()
        with torch._dynamo.config.patch(cache_size_limit=_MOST_PROGRAMS):
            ids, log_probs = self._programs[mode](*arguments, **keywords)
        # The next replay overwrites a graph's outputs.
        return ids.clone(), log_probs.clone()


COMPILER = Compiler()
