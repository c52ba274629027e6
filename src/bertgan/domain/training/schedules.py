"""Each step's learning rate, decided here so that the backends cannot drift apart."""

from collections.abc import Callable
from dataclasses import replace

from bertgan.ports.generator import Update

#: From an optimiser's settings, a step's number and the number of steps, those of that step.
Schedule = Callable[[Update, int, int], Update]


def scheduled(base: Update, step: int, steps: int, warmup: float = 0.0) -> Update:
    """The optimiser at ``step``, counted from 1, of ``steps``.

    The rate rises linearly over the share ``warmup`` of the steps, and then falls linearly to 0.

    >>> [scheduled(Update(6, 1, (0, 0), 0, 1), n, 4, warmup=0.5).rate for n in (1, 2, 3, 4)]
    [2.0, 4.0, 6.0, 3.0]
    """
    rising = min(round(warmup * steps), steps - 1)
    share = step / (rising + 1) if step <= rising else 1 - (step - rising - 1) / (steps - rising)
    return replace(base, rate=base.rate * share)
