"""One sampling step, as a function of tensors whose shapes never depend on their values."""

import torch
from torch import Tensor

from bertgan.domain.noise import gumbel

# Noise over the whole vocabulary takes dozens of temporaries. A CPU makes it for this many draws
# at a time, so that they stay in its cache.
_DRAWS_IN_CACHE = 8


def draw(logits: Tensor, keys: Tensor, temperature: Tensor | float, top_k: int | None) -> Tensor:
    """One token id for each key, by Gumbel-max. ``logits`` has one more axis than ``keys``."""
    if top_k is None or top_k >= logits.shape[-1]:
        ids = torch.arange(logits.shape[-1], dtype=torch.int32, device=logits.device)
        size = _DRAWS_IN_CACHE if logits.is_cpu else keys.numel()
        pieces = zip(
            logits.flatten(0, -2).split(size), keys.reshape(-1, 1).split(size), strict=True
        )
        best = [(x.float() / temperature + gumbel(k, ids, torch)).argmax(-1) for x, k in pieces]
        return torch.cat(best).view_as(keys)
    logits, ids = logits.topk(top_k)
    scores = logits.float() / temperature + gumbel(keys[..., None], ids.int(), torch)
    return ids.gather(-1, scores.argmax(-1, keepdim=True))[..., 0]


def redraw(
    model: torch.nn.Module,
    ids: Tensor,
    log_probs: Tensor,
    sites: Tensor,
    keys: Tensor,
    temperature: Tensor,
    *,
    present: Tensor | None,
    forbidden: Tensor,
    mask: int | None,
    top_k: int | None,
) -> tuple[Tensor, Tensor]:
    """The ids and log-probabilities after masking ``sites`` (``[samples, sites]``) and drawing.

    Both have a spare last column, which the model never sees, for draws that are not wanted.
    """
    width = ids.shape[1] - 1
    seen = ids if mask is None else ids.scatter(1, sites, mask)
    logits = model(seen[:, :width], present, sites % width)
    drawn = draw(logits.masked_fill(forbidden, -torch.inf), keys, temperature, top_k)
    chosen = logits.log_softmax(-1).gather(-1, drawn[..., None])[..., 0]
    return ids.scatter(1, sites, drawn), log_probs.scatter(1, sites, chosen)
