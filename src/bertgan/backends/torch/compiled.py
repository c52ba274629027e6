"""The sampling step as one compiled program, which a GPU replays as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bertgan.backends.torch.step import redraw

Step = Callable[..., tuple[Tensor, Tensor]]

# Each batch size, width and top-k is a program of its own. PyTorch's limit of 8 would make the
# ninth an error.
_PROGRAMS = 256


def compiled_step() -> Step:
    """``redraw``, compiled whole for each set of shapes that it meets."""
    program = torch.compile(redraw, mode="reduce-overhead", fullgraph=True, dynamic=False)

    def step(*arguments: Any, **keywords: Any) -> tuple[Tensor, Tensor]:
        torch.compiler.cudagraph_mark_step_begin()
        with torch._dynamo.config.patch(cache_size_limit=_PROGRAMS):
            ids, log_probs = program(*arguments, **keywords)
        # The next replay overwrites a graph's outputs.
        return ids.clone(), log_probs.clone()

    return step
