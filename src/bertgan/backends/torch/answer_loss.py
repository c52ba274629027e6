"""The loss on answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, linear

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.backends.torch.bert import head_layers
from bertgan.backends.torch.packed import last_states, token_types
from bertgan.backends.torch.training import products_in
from bertgan.backends.torch.transfer import send
from bertgan.domain.answering.copying import NEVER, copy_logits
from bertgan.ports import Alignment, Pairs


def answer_loss(model: Any, pairs: Pairs, precision: torch.dtype) -> Tensor:
    """``model`` is transformers' own."""
    family = FAMILIES[model.config.model_type]
    on: Callable[..., Tensor] = partial(send, device=model.device)
    ids, positions, words = on(pairs.ids), on(pairs.positions), on(pairs.head.words)
    heads = family.settings(vars(model.config))["num_attention_heads"]
    with products_in(precision, model):
        states = last_states(
            model,
            pairs.lengths,
            on(pairs.visible)[:, np.arange(heads) % 2],
            wanted=None,
            input_ids=ids,
            position_ids=positions + family.settings(vars(model.config))["first_position"],
            **token_types(model, pairs.parts),
        ).float()
    (*layers, decoder), x = head_layers(model, family), states
    for layer in layers:
        x = layer(x)
    wanted, width = np.flatnonzero(pairs.weights), int((pairs.parts == 0).sum(1).max())
    rows, targets = wanted // ids.shape[1], pairs.targets.flat[wanted]
    places = np.searchsorted(pairs.head.words, targets).clip(max=len(words) - 1)

    def pick(x: Tensor) -> Tensor:
        return x.flatten(0, 1).index_select(0, on(wanted))

    picked, bias = pick(x), decoder.bias[words]
    weight = embedding(words, decoder.weight, sparse=words.is_cpu)
    extra = on(pairs.head.bonuses)
    bonuses = picked @ embedding(extra, decoder.weight, sparse=extra.is_cpu).T + decoder.bias[extra]
    alignment = Alignment(*(on(each[pairs.weights != 0, :width]) for each in pairs.alignment))
    products = pick(x @ states[:, :width].mT) / x.shape[-1] ** 0.5
    copied = copy_logits(products, bonuses, alignment, on(pairs.copyable[rows, :width]), torch)
    own = (picked * embedding(on(places), weight)).sum(1) + bias[on(places)]
    summed: Callable[..., Tensor] = _LogSumOfWords.apply
    total = torch.cat([summed(picked, weight, bias), copied], 1).logsumexp(1)
    # The target's own word and then the prompt's sites, of which only some spell the target.
    spelt = np.c_[pairs.head.words[places], pairs.ids[rows, :width]] == targets[:, None]
    found = torch.cat([own[:, None], copied], 1).masked_fill(on(~spelt), NEVER).logsumexp(1)
    return ((total - found) * on(pairs.weights.flat[wanted], dtype=torch.float32)).sum()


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
