"""The logits of copying a token of the prompt, in any array library."""

from typing import Any

#: A logit that stands for none. With −∞, a row that has no other would get a gradient of NaN.
NEVER = -1e9
# Added where a copy goes on from the token before. It lets a small model, trained on few pairs,
# copy a whole name that it has never seen.
_GOING_ON = 6.0


def copy_logits(products: Any, size: int, tokens: Any, prompts: Any, copyable: Any, xp: Any) -> Any:
    """``[rows, sites, the prompts' width]``, from the products of hidden states of some ``size``.

    ``tokens`` are the ids at the sites, and ``prompts`` those of the prompts.
    """
    goes_on = tokens[..., None] == xp.roll(prompts, 1, 1)[:, None]
    return xp.where(copyable[:, None], products / size**0.5 + _GOING_ON * goes_on, NEVER)
