"""One sampling step, as a function of tensors whose shapes never depend on their values."""

from collections.abc import Callable
from operator import call
from typing import Any

import torch
from torch import Tensor

from bertgan.domain.sampling.draw import draw
from bertgan.ports.sampler import Cut

# Noise over the whole vocabulary needs dozens of temporary arrays. A CPU computes it for this many
# draws at a time, so that they stay in its cache.
_DRAWS_IN_CACHE = 8


class Arrays:
    """The array namespace ``xp`` that the domain's sampling and decoding steps use, for PyTorch."""

    log, log1p, where = torch.log, torch.log1p, torch.where
    amax, maximum, roll = torch.amax, torch.maximum, torch.roll
    concatenate, stack = torch.cat, torch.stack

    @staticmethod
    def float32(x: Tensor) -> Tensor:
        return x.float()

    @staticmethod
    def top_k(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
        values, indices = x.topk(k)
        return values, indices.int()

    @staticmethod
    def indices(x: Tensor) -> Tensor:
        return torch.arange(x.shape[-1], dtype=torch.int32, device=x.device)

    @staticmethod
    def take(x: Tensor, at: Tensor) -> Tensor:
        return x.gather(-1, at[..., None])[..., 0].long()


def drawn_ids(logits: Tensor, keys: Tensor, temperature: Tensor | float, cut: Cut | None) -> Tensor:
    """Sample token ids with the domain's ``draw``, in chunks that suit the device."""
    whole = cut is None or cut.top_k >= logits.shape[-1]
    size = _DRAWS_IN_CACHE if logits.is_cpu and whole else keys.numel()
    pieces = zip(logits.flatten(0, -2).split(size), keys.flatten().split(size), strict=True)
    ids = [draw(x.float(), key, temperature, cut, Arrays) for x, key in pieces]
    return torch.cat(ids).view_as(keys)


def read_candidates(logits: Tensor, top_k: int, include: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return each site's top k ids and then those in ``include``, with their log-probabilities."""
    ids = logits.detach().topk(min(top_k, logits.shape[-1])).indices
    if include is not None:
        ids = torch.cat([ids, include], -1)
    return ids, logits.log_softmax(-1).gather(-1, ids)


def redraw(
    ids: Tensor,
    log_probs: Tensor,
    sites: Tensor,
    keys: Tensor,
    temperature: Tensor,
    present: Tensor | None,
    forbidden: Tensor,
    *,
    model: Callable[..., Tensor],
    mask: int | None,
    cut: Cut | None,
    run: Callable[..., Any] = call,
) -> tuple[Tensor, Tensor]:
    """Mask and resample ``sites`` (``[samples, sites]``). Return the ids and log-probabilities.

    Both arrays have a spare last column, which the model never sees, for draws that are not wanted.
    ``run`` calls the parts that are worth compiling.
    """
    width = ids.shape[1] - 1
    seen = ids if mask is None else ids.scatter(1, sites, mask)
    logits = model(seen[:, :width], present, sites % width, run)
    drawn, chosen = run(_drawn, logits, forbidden, keys, temperature, cut)
    return ids.scatter(1, sites, drawn), log_probs.scatter(1, sites, chosen)


def _drawn(
    logits: Tensor, forbidden: Tensor, keys: Tensor, temperature: Tensor, cut: Cut | None
) -> tuple[Tensor, Tensor]:
    drawn = drawn_ids(logits.masked_fill(forbidden, -torch.inf), keys, temperature, cut)
    return drawn, logits.log_softmax(-1).gather(-1, drawn[..., None])[..., 0]
