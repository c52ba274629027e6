"""Each step's learning rate and ε, decided here so that the backends cannot drift apart."""

import math
from dataclasses import replace

from bertgan.ports import Update


def scheduled(base: Update, step: int, steps: int, warmup: float = 0.0) -> Update:
    """The optimiser at ``step``, counted from 1, of ``steps``.

    The rate rises linearly over the share ``warmup`` of the steps, and then falls linearly to 0.

    >>> [scheduled(Update(6, 1, (0, 0), 0, 1), n, 4, warmup=0.5).rate for n in (1, 2, 3, 4)]
    [2.0, 4.0, 6.0, 3.0]
    """
    rising = min(round(warmup * steps), steps - 1)
    share = step / (rising + 1) if step <= rising else 1 - (step - rising - 1) / (steps - rising)
    return replace(base, rate=base.rate * share)


def with_early_epsilon(update: Update, step: int) -> Update:
    """Makes today's AdamW add ε before bias correction, as that of transformers did in 2020.

    At the thesis's ε of 1e-3 this makes the first step 16 times shorter, and decides the result.

    >>> round(with_early_epsilon(Update(2e-6, 1e-3, (0.9, 0.999), 0.0, 1.0), step=1).epsilon, 4)
    0.0316
    """
    return replace(update, epsilon=update.epsilon / math.sqrt(1 - update.betas[1] ** step))
