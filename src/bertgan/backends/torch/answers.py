"""The loss on answers, and the Answers port."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, linear, pad

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.backends.failures import reports_memory
from bertgan.backends.torch.bert import head_layers
from bertgan.backends.torch.packed import last_states, token_types
from bertgan.backends.torch.training import products_in
from bertgan.backends.torch.transfer import presence, send
from bertgan.domain.answering.copying import NEVER, copy_logits
from bertgan.domain.layout import visible
from bertgan.ports import Bools, Floats, Ints, Pairs, Prompts


def answer_loss(model: Any, pairs: Pairs, precision: torch.dtype) -> Tensor:
    """``model`` is transformers' own."""
    family = FAMILIES[model.config.model_type]
    on: Callable[..., Tensor] = partial(send, device=model.device)
    ids, positions, words = on(pairs.ids), on(pairs.positions), on(pairs.words)
    with products_in(precision, model):
        states = last_states(
            model,
            pairs.lengths,
            visible(on(pairs.parts), positions)[:, None],
            input_ids=None,
            inputs_embeds=_rows(model.get_input_embeddings().weight, ids),
            position_ids=positions + family.settings(model.config.to_dict())["first_position"],
            **token_types(model, pairs.parts),
        ).float()
    (*layers, decoder), x = head_layers(model, family), states
    for layer in layers:
        x = layer(x)
    wanted, width = np.flatnonzero(pairs.weights), int((pairs.parts == 0).sum(1).max())
    rows, targets = wanted // ids.shape[1], pairs.targets.flat[wanted]
    places = np.searchsorted(pairs.words, targets).clip(max=len(pairs.words) - 1)

    def pick(x: Tensor) -> Tensor:
        return x.flatten(0, 1).index_select(0, on(wanted))

    picked, weight, bias = pick(x), _rows(decoder.weight, words), decoder.bias[words]
    prompts = ids[:, :width], on(pairs.copyable[:, :width])
    copied = pick(copy_logits(x @ states[:, :width].mT, x.shape[-1], ids, *prompts, torch))
    own = (picked * embedding(on(places), weight)).sum(1) + bias[on(places)]
    summed: Callable[..., Tensor] = _LogSumOfWords.apply
    total = torch.cat([summed(picked, weight, bias), copied], 1).logsumexp(1)
    # The target's own word and then the prompt's sites, of which only some spell the target.
    spelt = np.c_[pairs.words[places], pairs.ids[rows, :width]] == targets[:, None]
    found = torch.cat([own[:, None], copied], 1).masked_fill(on(~spelt), NEVER).logsumexp(1)
    return ((total - found) * on(pairs.weights.flat[wanted], dtype=torch.float32)).sum()


def _rows(table: Tensor, ids: Tensor) -> Tensor:
    """Their gradient is added to the table's in place, with no other copy of the whole table."""
    if torch.is_grad_enabled() and table.grad is None:
        table.grad = torch.zeros_like(table)
    return embedding(ids, table, sparse=True)


class _LogSumOfWords(torch.autograd.Function):
    """``[sites, 1]``: the log-sum-exp of a linear layer's outputs, of which it makes one array."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        logits = linear(x, weight, bias)
        top = logits.amax(1, keepdim=True)
        sums = logits.sub_(top).exp_().sum(1, keepdim=True)
        ctx.save_for_backward(x, weight, logits, sums)
        return top + sums.log()

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight, shares, sums = ctx.saved_tensors
        slope = slope / sums
        return (shares @ weight) * slope, shares.T @ (x * slope), (slope.T @ shares)[0]


@reports_memory
class TorchAnswers:
    """``model`` is a ``SiteBert``."""

    @torch.no_grad()
    def __init__(self, model: Any, prompts: Prompts) -> None:
        self._model, device, batch = model, model.words.device, prompts.batch
        self._on: Callable[..., Tensor] = partial(send, device=device)
        width, self._ids, self._memories = batch.ids.shape[1], self._on(batch.ids), []
        x = model.norm(model.words[self._ids] + model.positions[:width])
        present = presence(batch.lengths, width, device)[:, None, None]
        for layer in model.layers:
            memory = layer.remembered(x)
            self._memories.append(
                memory.new_empty(*memory.shape[:2], width + prompts.room, memory.shape[3])
            )
            self._memories[-1][:, :, :width] = memory
            x = layer.attending(x, memory, present)
        self._states, self._choices = x.float(), self._on(prompts.choices)
        self._words = model.decoder_of(self._on(prompts.words))

    @torch.no_grad()
    def extend(
        self, tokens: Ints, positions: Ints, visible: Bools, top_k: int
    ) -> tuple[Ints, Floats]:
        model, on, (_, count, stop) = self._model, self._on, visible.shape
        x = model.words[ids := on(tokens)] + (
            model.positions[on(positions), None] + model.second_type
        )
        x, seen = model.norm(x), on(visible)[:, None]
        for layer, memory in zip(model.layers, self._memories, strict=True):
            memory[:, :, stop - count : stop] = layer.remembered(x)
            x = layer.attending(x, memory[:, :, :stop], seen)
        x = model.head[:-1](x.float())
        prompts = self._ids, self._choices >= 0
        logits = self._words(x), copy_logits(x @ self._states.mT, x.shape[-1], ids, *prompts, torch)
        shares = torch.cat(logits, -1).softmax(-1)
        written, copied = shares.split([each.shape[-1] for each in logits], -1)
        choices = self._choices.clamp(min=0)[:, None].expand_as(copied)
        shares = pad(written, (0, copied.shape[-1])).scatter_add_(-1, choices, copied)
        best = shares.topk(top_k)
        return best.indices.cpu().numpy(), best.values.log().cpu().numpy()
