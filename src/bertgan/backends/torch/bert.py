"""BERT's forward pass for sampling, which computes only what the redrawn sites need."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.activations import get_activation

from bertgan.backends.torch.products import Dense
from bertgan.huggingface.families import FAMILIES, Family


def site_model(model: Any, precision: torch.dtype) -> nn.Module:
    """A frozen copy of a masked language model, which gives the logits at some sites."""
    return (SiteBert if model.config.model_type in FAMILIES else _Stock)(model, precision)


class _Stock(nn.Module):
    """Any model, by transformers' own code."""

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        self.model = deepcopy(model).eval().requires_grad_(False)
        # Buffers, such as rotary frequencies, must keep their precision.
        for weight in self.model.parameters():
            weight.data = weight.data.to(precision)

    def forward(self, ids: Tensor, present: Tensor | None, sites: Tensor) -> Tensor:
        return at_sites(self.model(input_ids=ids, attention_mask=present).logits, sites).float()


class SiteBert(nn.Module):
    """A model of BERT's families, at any precision."""

    words: Tensor
    positions: Tensor

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        family = FAMILIES[model.config.model_type]
        config, table = family.settings(model.config.to_dict()), model.base_model.embeddings
        positions = table.position_embeddings.weight[config["first_position"] :]
        if config["type_vocab_size"]:
            positions = positions + table.token_type_embeddings.weight[0]
        self.words = nn.Buffer(table.word_embeddings.weight.detach().to(precision))
        self.positions = nn.Buffer(positions.detach().to(precision))
        self.norm = deepcopy(table.LayerNorm).to(precision)
        self.layers = nn.ModuleList(
            _Layer(layer.get_submodule, family, config, precision)
            for layer in model.base_model.get_submodule(family.layers)
        )
        *transform, decoder = head_layers(model, family)
        self.head = nn.Sequential(
            *(deepcopy(layer).to(precision) for layer in transform),
            Dense(decoder, precision=precision),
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
    def __init__(
        self, part: Any, family: Family, config: Mapping[str, Any], precision: torch.dtype
    ) -> None:
        super().__init__()
        self.query = Dense(part(family.query), precision=precision)
        self.key_value = Dense(part(family.key), part(family.value), precision=precision)
        self.merge = Dense(part(family.merge), precision=precision)
        self.first_norm = deepcopy(part(family.first_norm)).to(precision)
        self.up = Dense(part(family.up), precision=precision)
        self.down = Dense(part(family.down), precision=precision)
        self.second_norm = deepcopy(part(family.second_norm)).to(precision)
        self.heads = config["num_attention_heads"]
        self.fused = config["hidden_act"] == "gelu"
        self.activation = get_activation(config["hidden_act"])

    def forward(self, x: Tensor, context: Tensor, visible: Tensor | None) -> Tensor:
        parts = self.query(x), *self.key_value(context).chunk(2, -1)
        query, key, value = (split_heads(part, self.heads) for part in parts)
        mixed = scaled_dot_product_attention(query, key, value, attn_mask=visible)
        x = self.first_norm(self.merge.plus(mixed.transpose(1, 2).flatten(2), x))
        inner = self.up.gelu(x) if self.fused else self.activation(self.up(x))
        hidden: Tensor = self.second_norm(self.down.plus(inner, x))
        return hidden


def head_layers(model: Any, family: Family) -> list[Any]:
    """The layers between the last hidden state and the logits."""
    activation = get_activation(family.settings(model.config.to_dict())["head_act"])
    part = model.get_submodule
    return [part(family.transform), activation, part(family.head_norm), part(family.decoder)]


def at_sites(x: Tensor, sites: Tensor) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, sites, hidden]``."""
    return x.gather(1, sites[..., None].expand(-1, -1, x.shape[-1]))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, heads, width, hidden / heads]``."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)
