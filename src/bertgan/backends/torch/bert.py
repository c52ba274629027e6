"""BERT's forward pass for sampling, which computes only what the redrawn sites need."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def site_logits(model: Any, ids: Tensor, present: Tensor | None, sites: Tensor) -> Tensor:
    """``[samples, sites, tokens]``: a ``BertForMaskedLM``'s logits at ``sites``, in float32.

    The last layer needs keys and values everywhere, but all else only at the sites.
    """
    table = model.bert.embeddings
    x = table.word_embeddings(ids) + table.token_type_embeddings.weight[0]
    x = table.LayerNorm(x + table.position_embeddings.weight[: ids.shape[1]])
    visible = None if present is None else present[:, None, None, :]
    *layers, last = model.bert.encoder.layer
    for layer in layers:
        x = _layer(layer, x, x, visible)
    logits: Tensor = model.cls(_layer(last, at_sites(x, sites), x, visible))
    return logits.float()


def at_sites(x: Tensor, sites: Tensor) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, sites, hidden]``."""
    return x.gather(1, sites[..., None].expand(-1, -1, x.shape[-1]))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, heads, width, hidden / heads]``."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)


def _layer(layer: Any, x: Tensor, context: Tensor, visible: Tensor | None) -> Tensor:
    attention, merge = layer.attention.self, layer.attention.output
    heads = attention.num_attention_heads
    mixed = scaled_dot_product_attention(
        split_heads(attention.query(x), heads),
        split_heads(attention.key(context), heads),
        split_heads(attention.value(context), heads),
        attn_mask=visible,
    )
    x = merge.LayerNorm(merge.dense(mixed.transpose(1, 2).flatten(2)).add_(x))
    hidden: Tensor = layer.output.LayerNorm(layer.output.dense(layer.intermediate(x)).add_(x))
    return hidden
