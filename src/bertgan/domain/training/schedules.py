"""Each step's learning rate and ε, decided here so that the backends cannot drift apart."""

import math
from dataclasses import replace

from bertgan.ports import Update


def scheduled(base: Update, step: int, steps: int) -> Update:
    """The thesis's optimiser at ``step``, counted from 1, of ``steps``.

    The rate falls linearly to 0, with no warm-up. The AdamW of transformers in 2020 added ε
    before bias correction, which in today's AdamW is ``ε / sqrt(1 − β₂^step)``. At the
    generator's ε of 1e-3 this makes the first step 16 times shorter, and decides the result.

    >>> update = scheduled(Update(2e-6, 1e-3, (0.9, 0.999), 0.0, 1.0), step=1, steps=108)
    >>> update.rate, round(update.epsilon, 4)
    (2e-06, 0.0316)
    """
    return replace(
        base,
        rate=base.rate * (1 - (step - 1) / steps),
        epsilon=base.epsilon / math.sqrt(1 - base.betas[1] ** step),
    )
