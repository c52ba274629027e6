"""The learning-rate schedule, which is computed here so that both backends use the same one."""

from collections.abc import Callable
from dataclasses import replace

from bertgan.ports.generator import Update

#: ``schedule(base, step, steps)`` returns the optimiser's settings at ``step`` of ``steps``.
Schedule = Callable[[Update, int, int], Update]


def scheduled(base: Update, step: int, steps: int, warmup: float = 0.0) -> Update:
    """Return the optimiser's settings at ``step``, counted from 1, of ``steps``.

    The learning rate rises linearly over the fraction ``warmup`` of the steps, and then falls
    linearly to 0.

    >>> [scheduled(Update(6, 1, (0, 0), 0, 1), n, 4, warmup=0.5).rate for n in (1, 2, 3, 4)]
    [2.0, 4.0, 6.0, 3.0]
    """
    rising = min(round(warmup * steps), steps - 1)
    share = step / (rising + 1) if step <= rising else 1 - (step - rising - 1) / (steps - rising)
    return replace(base, rate=base.rate * share)
