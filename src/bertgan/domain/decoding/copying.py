"""Copying from the prompt by position, in any array library.

An answer is aligned with its prompt as it grows. The alignment tells the model where a copy would
go on, and which parts of the prompt it has used. For example, after ``k ##7`` of the prompt's
``k ##7 ##7 ##1``, the longest match ends at the first ``##7``, so the second one comes next.
"""

from typing import Any

from bertgan.ports.rows import Alignment

#: A logit that stands for an impossible choice. With −∞, a gradient could be NaN.
NEVER = -1e9
#: The bonus of each of the :func:`features` before training. The first two let a small model,
#: trained on few pairs, copy a whole name that it has never seen.
INITIAL_BONUSES = (2.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def aligned(before: Alignment, tokens: Any, prompts: Any, xp: Any) -> Alignment:
    """Return the alignment after each answer has gained one of the ``tokens``.

    >>> import numpy as np
    >>> alignment, prompt = Alignment(0 * np.arange(5), 0), np.array([1, 7, 7, 1, 0])
    >>> for token in np.array([1, 7]):
    ...     alignment = aligned(alignment, token, prompt, np)
    >>> alignment.matched.tolist(), alignment.covered.tolist()
    ([0, 2, 1, 0, 0], [1, 2, 1, 1, 0])
    """
    matched = (xp.roll(before.matched, 1, -1) + 1) * (prompts == tokens[..., None])
    return Alignment(matched, xp.maximum(before.covered, matched))


def features(alignment: Alignment, xp: Any) -> list[Any]:
    """Return what is true of each site of the prompt, as the source of the next token."""
    continued, covered = xp.roll(alignment.matched, 1, -1), alignment.covered
    longest = xp.amax(continued, -1)[..., None]
    continues = continued > 0
    best = continues & (continued == longest)
    repeats = covered > continued  # the answer has already gone on in this way
    new = best & ~repeats
    first_new = new & (new.cumsum(-1) == 1)
    by_match = continues, best, best & (longest > 1), best & (longest > 2), first_new
    return [*by_match, covered > 0, covered > 1, covered > 3, continues & repeats]


def copy_logits(products: Any, bonuses: Any, alignment: Alignment, copyable: Any, xp: Any) -> Any:
    """Return the logit of copying each site of the prompt.

    ``products`` are the scaled dot products of the head's state with the prompt's hidden states.
    ``bonuses`` has the head's logit for each of the :func:`features` on its last axis.
    """
    for number, holds in enumerate(features(alignment, xp)):
        products = products + bonuses[..., number, None] * holds
    return xp.where(copyable, products, NEVER)
