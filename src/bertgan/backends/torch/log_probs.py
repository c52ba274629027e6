"""The log-probabilities of some rows' targets, with their gradient."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bertgan.backends.packing import Readout, Tokens
from bertgan.backends.torch.bert import MaskedLM
from bertgan.backends.torch.dropout import Dropout
from bertgan.backends.torch.linear import linear
from bertgan.domain.decoding.copying import NEVER, copy_logits


def log_probs(
    model: MaskedLM, tokens: Tokens, visible: Tensor, read: Readout, top_k: int, dropout: Dropout
) -> tuple[Tensor, Tensor]:
    """Return the top k tokens and then the targets at each site, with their log-probabilities."""
    if read.copying is None:
        states = model.encoder(tokens, visible, sites=read.sites, dropout=dropout)
        x = model.transformed(states)
        exact = model.encoder.precision == torch.float32
        logits = model.decoder(x) if exact else _centred(model, x, model.table, model.bias)[0]
        return of_logits(logits, top_k, read.targets)
    words, bonuses, sources, alignment, places = read.copying
    states, grid = model.encoder(tokens, visible, dropout=dropout), tokens.grid
    assert grid is not None
    x = model.transformed(states)
    queries, keys = (
        each.index_select(0, cells.flatten()).unflatten(0, cells.shape)
        for each, cells in ((x, grid.tokens), (states, grid.tokens[:, : sources.shape[1]]))
    )
    products = (queries @ keys.mT).flatten(0, 1).index_select(0, grid.cells[read.sites])
    x = x.index_select(0, read.sites)
    bonus = model.decoder_of(bonuses)(x).float()
    copied = copy_logits(products * x.shape[-1] ** -0.5, bonus, alignment, sources >= 0, torch)
    own, written = _of_words(model, x, words, places)
    own = own.masked_fill(words[places] != read.targets, NEVER)
    found = torch.cat([own, copied.masked_fill(sources != read.targets, NEVER)], 1)
    return read.targets, _log_sum_exp(found) - _log_sum_exp(torch.cat([written, copied], 1))


def of_logits(logits: Tensor, top_k: int, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the same from ``[sites, tokens]`` logits."""
    if top_k:
        logits = logits.float()  # tokens are drawn from these, so their normaliser is not rounded
        best = logits.detach().topk(min(top_k, logits.shape[-1])).indices
        targets = torch.cat([best, targets], -1)
    picked, total = _picked_and_total(logits, targets)
    return targets, picked - total


def _of_words(model: MaskedLM, x: Tensor, words: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Return the logits of the words at ``places``, and the log-sum-exp of all the words'."""
    table, bias = model.encoder.looked_up(words, model.table), model.bias.index_select(0, words)
    logits, offset = _centred(model, x, table, bias)
    picked, total = _picked_and_total(logits, places)
    return picked + offset, total + offset


def _centred(model: MaskedLM, x: Tensor, table: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Return rounded logits without their common offset, which may be 80, and then that offset."""
    row, shift = table.detach().mean(0), bias.detach().mean()
    logits = linear(x, table - row, bias - shift, model.encoder.precision)
    return logits, (x * row).sum(1, keepdim=True) + shift


def _log_sum_exp(logits: Tensor) -> Tensor:
    return _picked_and_total(logits, logits.new_zeros(len(logits), 0, dtype=torch.long))[1]


class _PickedAndTotal(torch.autograd.Function):
    """Some logits of each row, and the log-sum-exp of all of them, in float32.

    It makes one array of the logits' size, where ``log_softmax`` and ``gather`` would make three.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        probs = logits.softmax(1)
        ctx.save_for_backward(probs, ids)
        top, its_prob = (each.amax(1, keepdim=True).float() for each in (logits, probs))
        return logits.gather(1, ids).float(), top - its_prob.log()

    @staticmethod
    def backward(ctx: Any, by_picked: Tensor, by_total: Tensor) -> tuple[Tensor, None]:
        probs, ids = ctx.saved_tensors
        gradient = probs.mul_(by_total.to(probs))
        if not gradient.is_cpu:
            return gradient.scatter_add_(1, ids, by_picked.to(probs)), None
        # In bfloat16, a CPU's scatter_add_ would copy the whole array.
        rows = torch.arange(len(ids))[:, None]
        return gradient.index_put_((rows, ids), by_picked.to(probs), True), None


_picked_and_total: Callable[..., tuple[Tensor, Tensor]] = _PickedAndTotal.apply
