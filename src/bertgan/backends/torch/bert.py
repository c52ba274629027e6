"""BERT's forward pass for sampling, which computes only what the redrawn sites need."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bertgan.backends.torch.products import Dense


class SiteBert(nn.Module):
    """A frozen copy of a ``BertForMaskedLM``, at any precision."""

    words: Tensor
    positions: Tensor

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        table, head = model.bert.embeddings, model.cls.predictions
        positions = table.position_embeddings.weight + table.token_type_embeddings.weight[0]
        self.words = nn.Buffer(table.word_embeddings.weight.detach().to(precision))
        self.positions = nn.Buffer(positions.detach().to(precision))
        self.norm = deepcopy(table.LayerNorm).to(precision)
        self.layers = nn.ModuleList(
            _Layer(layer, model.config, precision) for layer in model.bert.encoder.layer
        )
        self.head = nn.Sequential(
            deepcopy(head.transform).to(precision), Dense(head.decoder, precision=precision)
        )
        self.requires_grad_(False)

    def forward(self, ids: Tensor, present: Tensor | None, sites: Tensor) -> Tensor:
        """``[samples, sites, tokens]``: the logits at ``sites``, in float32.

        The last layer needs keys and values everywhere, but all else only at the sites.
        """
        x = self.norm(self.words[ids] + self.positions[: ids.shape[1]])
        visible = None if present is None else present[:, None, None, :]
        *layers, last = self.layers
        for layer in layers:
            x = layer(x, x, visible)
        logits: Tensor = self.head(last(at_sites(x, sites), x, visible))
        return logits.float()


class _Layer(nn.Module):
    def __init__(self, layer: Any, config: Any, precision: torch.dtype) -> None:
        super().__init__()
        attention, merge = layer.attention.self, layer.attention.output
        self.query = Dense(attention.query, precision=precision)
        self.key_value = Dense(attention.key, attention.value, precision=precision)
        self.merge = Dense(merge.dense, precision=precision)
        self.first_norm = deepcopy(merge.LayerNorm).to(precision)
        self.up = Dense(layer.intermediate.dense, precision=precision)
        self.down = Dense(layer.output.dense, precision=precision)
        self.second_norm = deepcopy(layer.output.LayerNorm).to(precision)
        self.heads = config.num_attention_heads
        self.fused = config.hidden_act == "gelu"
        self.activation = layer.intermediate.intermediate_act_fn

    def forward(self, x: Tensor, context: Tensor, visible: Tensor | None) -> Tensor:
        parts = self.query(x), *self.key_value(context).chunk(2, -1)
        query, key, value = (split_heads(part, self.heads) for part in parts)
        mixed = scaled_dot_product_attention(query, key, value, attn_mask=visible)
        x = self.first_norm(self.merge.plus(mixed.transpose(1, 2).flatten(2), x))
        inner = self.up.gelu(x) if self.fused else self.activation(self.up(x))
        hidden: Tensor = self.second_norm(self.down.plus(inner, x))
        return hidden


def at_sites(x: Tensor, sites: Tensor) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, sites, hidden]``."""
    return x.gather(1, sites[..., None].expand(-1, -1, x.shape[-1]))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, heads, width, hidden / heads]``."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)
