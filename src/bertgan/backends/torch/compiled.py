"""Compiling one layer, which all of a model's layers then share, and the drawing of tokens."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import torch
from torch import nn

from bertgan.backends.failures import Shortcut
from bertgan.backends.shapes import Shape
from bertgan.backends.torch.bert import MaskedLM
from bertgan.backends.torch.threads import PROCESS_STATE

# Work is counted in tokens through the model. Fused kernels save an H100 about a second for every
# 8 million, and one stage of the thesis has 21 million.
_WORK_THAT_REPAYS = 20_000_000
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
        self._programs: dict[Callable[..., Any], Any] = {}
        self._shortcut = Shortcut(
            "Sampling goes on uncompiled, which is slower. Compiling needs Triton, a C compiler "
            "and a GPU of the Ampere generation or later"
        )

    def chooses(self, kind: Hashable, shape: Shape, steps: int, ahead: int) -> bool:
        """Return whether to compile the next ``steps``, of the ``ahead`` that a plan has left.

        ``kind`` holds all that a program depends on, besides the shape.
        """
        key = kind, shape
        work = (self._taken[key] + ahead) * shape.tokens
        if len(self._chosen) < _MOST_SHAPES and work >= _WORK_THAT_REPAYS:
            self._chosen.add(key)
        self._taken[key] += steps
        return key in self._chosen

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function, compiled if this machine can compile it."""
        with PROCESS_STATE:
            fast = partial(self._compiled, function, *arguments)
            return self._shortcut(fast, partial(function, *arguments))

    def _compiled(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if function not in self._programs:
            self._programs[function] = torch.compile(function, fullgraph=True, dynamic=False)
        with torch._dynamo.config.patch(cache_size_limit=_MOST_PROGRAMS):
            return self._programs[function](*arguments)


COMPILER = Compiler()
