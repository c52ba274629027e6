"""The Sampler port."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from bertgan.backends.torch.bert import site_logits
from bertgan.backends.torch.loading import to_device
from bertgan.domain.noise import gumbel
from bertgan.ports import Batch, Chains, Plan


def draw(logits: Tensor, keys: Tensor, temperature: Tensor | float, top_k: int | None) -> Tensor:
    """One token id for each key, by Gumbel-max. ``logits`` has one more axis than ``keys``."""
    if top_k is None or top_k >= logits.shape[-1]:
        ids = torch.arange(logits.shape[-1], dtype=torch.int32, device=logits.device)
        return (logits.float() / temperature + gumbel(keys[..., None], ids, torch)).argmax(-1)
    logits, ids = logits.topk(top_k)
    scores = logits.float() / temperature + gumbel(keys[..., None], ids.int(), torch)
    return ids.gather(-1, scores.argmax(-1, keepdim=True))[..., 0]


class TorchSampler:
    """Samples from a ``BertForMaskedLM`` or, at a lower precision, from a copy kept up to date."""

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        self._source = model
        self._model = model if precision == model.dtype else deepcopy(model).to(precision)

    @torch.inference_mode()
    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        if self._model is not self._source:
            for copy, weight in zip(
                self._model.parameters(), self._source.parameters(), strict=True
            ):
                copy.copy_(weight)
        device, width = self._model.device, int(plan.start.lengths.max())
        ids, present = to_device(Batch(chains.ids[:, :width], plan.start.lengths), device)
        # Draws for site −1 land in a spare column that the model never sees.
        ids = pad(ids, (0, 1))
        log_probs = pad(torch.tensor(chains.log_probs[:, :width], device=device).float(), (0, 1))
        forbidden = torch.tensor(~plan.allowed, device=device)
        for phase in plan.between(first, stop):
            steps = zip(
                torch.tensor(phase.sites % (width + 1), dtype=torch.long, device=device).unbind(1),
                torch.tensor(phase.keys, device=device).unbind(1),
                torch.tensor(phase.temperatures, dtype=torch.float32, device=device),
                strict=True,
            )
            for sites, keys, temperature in steps:  # sites, keys: [samples, sites]
                ids.scatter_(1, sites, plan.mask)
                logits = site_logits(self._model, ids[:, :width], present, sites % width)
                drawn = draw(
                    logits.masked_fill(forbidden, -torch.inf), keys, temperature, phase.top_k
                )
                ids.scatter_(1, sites, drawn)
                chosen = logits.log_softmax(-1).gather(-1, drawn[..., None])[..., 0]
                log_probs.scatter_(1, sites, chosen)
        after = Chains(chains.ids.copy(), chains.log_probs.copy())
        after.ids[:, :width] = ids[:, :width].cpu().numpy()
        after.log_probs[:, :width] = log_probs[:, :width].cpu().numpy()
        return after
