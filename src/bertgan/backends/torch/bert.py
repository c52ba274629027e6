"""BERT and its families: the one encoder that sampling, training, decoding and judging call."""

from collections.abc import Callable, Mapping
from functools import cached_property
from operator import call
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, scaled_dot_product_attention

from bertgan.adapters.huggingface.families import FAMILIES, Family
from bertgan.backends.packing import Grid, Tokens
from bertgan.backends.torch import graphs
from bertgan.backends.torch.dropout import NO_DROPOUT, Dropout, attention
from bertgan.backends.torch.parameters import Weights


class Cache(NamedTuple):
    """A key-value cache, and the sites in it that the new tokens take."""

    #: For each layer, ``[rows, 2 × heads, sites, hidden / heads]``: the keys, and then the values.
    layers: list[Tensor]
    sites: Tensor


class Encoder(nn.Module):
    """The embeddings and the layers."""

    def __init__(self, stored: Mapping[str, Any], weights: Weights) -> None:
        super().__init__()
        self.family = family = FAMILIES[stored["model_type"]]
        self.config = config = family.settings(stored)
        hidden, tables = config["hidden_size"], f"{family.prefix}.embeddings"

        def table(kind: str, rows: str) -> nn.Parameter:
            return weights.tensor((f"{tables}.{kind}_embeddings.weight",), config[rows], hidden)

        self.words = table("word", "vocab_size")
        self.positions = table("position", "max_position_embeddings")
        self.types = table("token_type", "type_vocab_size") if config["type_vocab_size"] else None
        # The embeddings are summed and normalised in float32, and only then cast.
        epsilon, count = config["layer_norm_eps"], config["num_hidden_layers"]
        self.norm = weights.norm(f"{tables}.LayerNorm", hidden, epsilon, torch.float32)
        self.layers = nn.ModuleList(
            _Layer(weights, family, config, number, last=number == count - 1)
            for number in range(count)
        )
        self.precision, self.states = weights.precision, weights.states
        self.attends_in, self.sparse = _attention_format(weights), not graphs.serves(weights.device)

    @property
    def room(self) -> int:
        """The maximum sequence length."""
        return len(self.positions) - int(self.config["first_position"])

    def forward(
        self,
        tokens: Tokens,
        visible: Tensor | None,
        cache: Cache | None = None,
        sites: Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
        words: Tensor | None = None,
        run: Callable[..., Any] = call,
    ) -> Tensor:
        """Return the last hidden states, everywhere or only at ``sites``.

        ``visible`` is ``[rows, masks, query or 1, key]``, and head ``h`` uses mask ``h % masks``.
        If the tokens are packed, ``sites`` are indices among them, and otherwise ``[rows, sites]``.
        ``words`` takes the place of the tokens' word embeddings. ``run`` calls, and may compile,
        each layer but the last.
        """
        x = self.looked_up(tokens.ids) if words is None else words
        x = x + embedding(tokens.positions + self.config["first_position"], self.positions)
        if self.types is not None:
            typed = tokens.types is not None and len(self.types) > 1
            x = x + (embedding(tokens.types, self.types) if typed else self.types[0])
        x = dropout(self.norm(x), self.config["hidden_dropout_prob"]).to(self.states)
        mask = None if visible is None else self._additive(visible)
        for number, layer in enumerate(self.layers):
            own = None if cache is None else (cache.layers[number], cache.sites)
            given: Any = layer, x, tokens.grid, mask, own, sites if layer.last else None, dropout
            x = (call if layer.last else run)(_Layer.forward, *given)
        return x

    def looked_up(self, ids: Tensor, table: Tensor | None = None) -> Tensor:
        """Look up word embeddings. On a CPU, their gradient is sparse."""
        return embedding(ids, self.words if table is None else table, sparse=self.sparse)

    def new_cache(self, rows: int, sites: int) -> list[Tensor]:
        heads = self.config["num_attention_heads"]
        shape = rows, 2 * heads, sites, self.config["hidden_size"] // heads
        return [self.words.new_empty(shape, dtype=self.attends_in) for _ in self.layers]

    def _additive(self, visible: Tensor) -> Tensor:
        """Return the mask as a bias on attention's logits, for each head if they differ."""
        # The bytes are converted, because PyTorch converts booleans far more slowly on a CPU.
        mask = (visible.view(torch.uint8).to(self.attends_in) - 1) * 1e30
        heads, masks = self.config["num_attention_heads"], mask.shape[1]
        return mask if masks in (1, heads) else mask.repeat(1, heads, 1, 1)[:, :heads]


def _attention_format(weights: Weights) -> torch.dtype:
    # Padding changes the order of attention's sums. Rounding to bfloat16 would blow up a float32
    # sum's last bits, and a sample would then depend on its batch.
    if weights.device.type == "cpu" and weights.states == torch.bfloat16:
        return torch.float64
    return weights.precision if weights.precision.is_floating_point else torch.float32


def _without_padding(query: Tensor, key: Tensor, value: Tensor, lengths: Tensor) -> Tensor:
    """Return attention within each row's length. Neighbouring rows of one length go together."""
    mixed, first = torch.zeros_like(query), 0
    runs = (each.tolist() for each in lengths.unique_consecutive(return_counts=True))
    for length, count in zip(*runs, strict=True):
        at = slice(first, first := first + count), slice(None), slice(length)
        mixed[at] = scaled_dot_product_attention(query[at], key[at], value[at])
    return mixed


class _Layer(nn.Module):
    def __init__(
        self, weights: Weights, family: Family, config: Mapping[str, Any], number: int, last: bool
    ) -> None:
        super().__init__()
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        name = f"{family.prefix}.{family.layers}.{number}"

        def linear(*parts: str, outputs: int = hidden, inputs: int = hidden, role: str = "") -> Any:
            return weights.linear(tuple(f"{name}.{part}" for part in parts), outputs, inputs, role)

        def norm(part: str) -> nn.Module:
            return weights.norm(f"{name}.{part}", hidden, config["layer_norm_eps"], weights.states)

        # The last layer needs keys and values everywhere, but queries only where it is read.
        self.last, self.query = last, linear(family.query) if last else None
        self.project = linear(*(family.query, family.key, family.value)[last:])
        self.merge, self.first_norm = linear(family.merge), norm(family.first_norm)
        self.up = linear(family.up, outputs=inner)
        self.down = linear(family.down, inputs=inner, role="down")
        self.second_norm = norm(family.second_norm)
        self.activation = (
            None if config["hidden_act"] == "gelu" else activation(config["hidden_act"])
        )
        self.config, self.attends_in = config, _attention_format(weights)

    def forward(
        self,
        x: Tensor,
        grid: Grid | None,
        mask: Tensor | None,
        cache: tuple[Tensor, Tensor] | None,
        sites: Tensor | None,
        dropout: Dropout,
    ) -> Tensor:
        # Where the mask only hides padding, leaving the padding out is faster than float64.
        unpadded = self.attends_in == torch.float64 and not (self.last or cache or grid)
        dtype = torch.float32 if unpadded else self.attends_in
        heads = self.config["num_attention_heads"]
        projected = self._by_head(self.project(x), grid).to(dtype)
        if self.query is None:
            query, keys_values = projected.split([heads, 2 * heads], 1)
        else:
            if sites is not None and grid is None:
                x = at_sites(x, sites)
            query, keys_values = self._by_head(self.query(x), grid).to(dtype), projected
        if cache is not None:
            assert mask is not None
            keys_values = cache[0].index_copy_(2, cache[1], keys_values)[:, :, : mask.shape[-1]]
        key, value = keys_values.chunk(2, 1)
        if unpadded and mask is not None:
            mixed = _without_padding(query, key, value, (mask[:, 0, 0] == 0).sum(1))
        else:
            rate = self.config["attention_probs_dropout_prob"]
            mixed = attention(query, key, value, mask, dropout, rate)
        mixed = mixed.transpose(1, 2).flatten(2)
        if grid is not None:
            cells = grid.cells if sites is None else grid.cells[sites]
            mixed = mixed.flatten(0, 1).index_select(0, cells)
            x = x if sites is None else x.index_select(0, sites)
        x = self.first_norm(self._plus(self.merge, mixed.to(x), x, dropout, "merge_dropout"))
        inner = self.up.gelu(x) if self.activation is None else self.activation(self.up(x))
        y: Tensor = self.second_norm(
            self._plus(self.down, inner, x, dropout, "hidden_dropout_prob")
        )
        return y

    def _by_head(self, x: Tensor, grid: Grid | None) -> Tensor:
        """Return ``[rows, heads, width, hidden / heads]``."""
        if grid is not None:
            x = x.index_select(0, grid.tokens.flatten()).unflatten(0, grid.tokens.shape)
        size = self.config["hidden_size"] // self.config["num_attention_heads"]
        return torch.unflatten(x, -1, (-1, size)).transpose(1, 2)

    def _plus(self, layer: Any, x: Tensor, residual: Tensor, dropout: Dropout, key: str) -> Any:
        rate = self.config[key]
        return residual + dropout(layer(x), rate) if dropout.at(rate) else layer.plus(x, residual)


class MaskedLM(nn.Module):
    """An encoder with its masked-LM head."""

    def __init__(self, stored: Mapping[str, Any], weights: Weights, tied: bool) -> None:
        super().__init__()
        self.encoder, self._product = Encoder(stored, weights), weights.product
        family, config = self.encoder.family, self.encoder.config
        hidden, tokens = config["hidden_size"], config["vocab_size"]
        self.transform = weights.linear((family.transform,), hidden, hidden, "head")
        self.activation = activation(config["head_act"])
        self.norm = weights.norm(family.head_norm, hidden, config["layer_norm_eps"], torch.float32)
        own = None if tied else weights.tensor((f"{family.decoder}.weight",), tokens, hidden)
        self.table = self.encoder.words if own is None else own
        self.bias = weights.tensor((family.decoder_bias,), tokens, unless=f"{family.decoder}.bias")

    def forward(
        self, ids: Tensor, present: Tensor | None, sites: Tensor, run: Callable[..., Any] = call
    ) -> Tensor:
        """Return the logits at ``[rows, sites]``. ``present`` says which ids are not padding."""
        tokens = Tokens(ids, torch.arange(ids.shape[1], device=ids.device))
        visible = None if present is None else present[:, None, None]
        logits: Tensor = self.decoder(
            self.transformed(self.encoder(tokens, visible, sites=sites, run=run))
        )
        return logits

    def transformed(self, states: Tensor) -> Tensor:
        """Return the head's last state, whose product with a row of the table gives a logit."""
        x: Tensor = self.norm(self.activation(self.transform(states.float())).float())
        return x

    @cached_property
    def decoder(self) -> Any:
        """The output projection. Freezing copies it, so it is built only when it is needed."""
        return self._product(self.table, self.bias, "head")

    def decoder_of(self, tokens: Tensor) -> Any:
        """Return the head's last layer for only some tokens."""
        return self._product(
            self.encoder.looked_up(tokens, self.table), self.bias.index_select(0, tokens), "head"
        )


class Classifier(nn.Module):
    """An encoder with a logit for each label. A sentence's logits are those of its start token."""

    def __init__(self, stored: Mapping[str, Any], weights: Weights, labels: int = 1) -> None:
        super().__init__()
        self.encoder = Encoder(stored, weights)
        family, hidden = self.encoder.family, self.encoder.config["hidden_size"]
        self.pooler = weights.linear((family.pooler,), hidden, hidden)
        self.logit = weights.linear((family.logit,), labels, hidden)

    def forward(self, states: Tensor, dropout: Dropout = NO_DROPOUT) -> Tensor:
        """Return the logits of some last hidden states."""
        config = self.encoder.config
        x = self.pooler(dropout(states, config["pooler_dropout"]))
        x = getattr(torch, self.encoder.family.pooler_activation)(x)
        logits: Tensor = self.logit(dropout(x, config["classifier_dropout"])).float()
        return logits


def activation(name: str) -> Any:
    if name == "gelu":
        return nn.GELU()
    from transformers.activations import get_activation  # takes seconds to import

    return get_activation(name)


def at_sites(x: Tensor, sites: Tensor) -> Tensor:
    """Turn ``[rows, width, hidden]`` into ``[rows, sites, hidden]``."""
    return x.gather(1, sites[..., None].expand(-1, -1, x.shape[-1]))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """Turn ``[rows, width, hidden]`` into ``[rows, heads, width, hidden / heads]``."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)
