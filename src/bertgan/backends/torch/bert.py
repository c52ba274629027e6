"""BERT's forward pass for sampling, which computes only what the redrawn sites need."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bertgan.adapters.huggingface.families import FAMILIES, Family
from bertgan.backends.torch.int8 import Int8Dense, Int8Narrowing
from bertgan.backends.torch.products import Dense

#: Gives a layer's ``weight`` and ``bias``, from transformers' name for it and the weight's shape.
Part = Callable[..., Any]


def site_model(model: Any, precision: torch.dtype) -> nn.Module:
    """A frozen copy of one of transformers' models."""
    return SiteBert(model.config.to_dict(), lambda name, *_: model.get_submodule(name), precision)


class SiteBert(nn.Module):
    """A model of BERT's families, at any precision. It keeps none of the weights that it reads."""

    words: Tensor
    positions: Tensor
    second_type: Tensor

    def __init__(self, stored: Mapping[str, Any], part: Part, precision: torch.dtype) -> None:
        super().__init__()
        family = FAMILIES[stored["model_type"]]
        config, tables = family.settings(stored), f"{family.prefix}.embeddings"
        hidden, tokens = config["hidden_size"], config["vocab_size"]

        def table(kind: str, rows: str) -> Any:
            return part(f"{tables}.{kind}_embeddings", config[rows], hidden).weight.detach()

        positions = table("position", "max_position_embeddings")[config["first_position"] :]
        second_type = positions.new_zeros(hidden)
        if config["type_vocab_size"]:
            types = table("token_type", "type_vocab_size")[:2]
            positions, second_type = positions + types[0], types[-1] - types[0]
        #: What an answer's token adds to a position, which holds the first type.
        self.second_type = nn.Buffer(second_type.float())
        self.words = nn.Buffer(table("word", "vocab_size").to(torch.float32, copy=True))
        self.positions = nn.Buffer(positions.to(torch.float32, copy=True))
        self.norm = _norm(part(f"{tables}.LayerNorm", hidden), config, torch.float32)
        self.precision = precision
        self.layers = nn.ModuleList(
            _Layer(part, f"{family.prefix}.{family.layers}.{number}", family, config, precision)
            for number in range(config["num_hidden_layers"])
        )
        # Logits reach 80, where bfloat16 has steps of a half.
        exact = torch.int8 if precision == torch.int8 else torch.float32
        self.head = nn.Sequential(
            _filled(nn.Linear(1, 1, device="meta"), part(family.transform, hidden, hidden), exact),
            activation(config["head_act"]),
            _norm(part(family.head_norm, hidden), config, exact),
            _dense([part(family.decoder, tokens, hidden)], exact),
        )
        self.requires_grad_(False)

    def forward(self, ids: Tensor, present: Tensor | None, sites: Tensor) -> Tensor:
        """``[samples, sites, tokens]``: the logits at ``sites``, in float32.

        The last layer needs keys and values everywhere, but all else only at the sites.
        """
        x = self.embedded(ids, self.positions[: ids.shape[1]])
        visible = None if present is None else present[:, None, None, :]
        *layers, last = self.layers
        for layer in layers:
            x = layer(x, x, visible)
        logits: Tensor = self.head(last(at_sites(x, sites), x, visible).float())
        return logits

    def embedded(self, ids: Tensor, places: Tensor) -> Tensor:
        """The first layer's input. It has no matrix product to speed up, so it is rounded last."""
        x: Tensor = self.norm(self.words[ids] + places)
        return x.to(_floats(self.precision))

    def decoder_of(self, words: Tensor) -> Callable[[Tensor], Tensor]:
        """The head's last layer, for only some tokens."""
        decoder: Any = self.head[-1]
        if not isinstance(decoder, Dense):
            return lambda x: decoder(x).index_select(-1, words)
        weight = decoder.weight.to_dense() if decoder.packed else decoder.weight
        rows = SimpleNamespace(weight=weight[words], bias=decoder.bias[words])
        return Dense(rows, precision=torch.float32)


class _Layer(nn.Module):
    def __init__(
        self,
        part: Part,
        name: str,
        family: Family,
        config: Mapping[str, Any],
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        hidden, inner = config["hidden_size"], config["intermediate_size"]

        def dense(*names: str, outputs: int = hidden) -> Dense | Int8Dense:
            return _dense([part(f"{name}.{each}", outputs, hidden) for each in names], precision)

        self.query = dense(family.query)
        self.key_value = dense(family.key, family.value)
        self.merge = dense(family.merge)
        self.first_norm = _norm(part(f"{name}.{family.first_norm}", hidden), config, precision)
        self.up = dense(family.up, outputs=inner)
        down = part(f"{name}.{family.down}", hidden, inner)
        self.down = Int8Narrowing(down) if precision == torch.int8 else _dense([down], precision)
        self.second_norm = _norm(part(f"{name}.{family.second_norm}", hidden), config, precision)
        self.heads = config["num_attention_heads"]
        self.fused = config["hidden_act"] == "gelu"
        self.activation = activation(config["hidden_act"])

    def forward(self, x: Tensor, context: Tensor, visible: Tensor | None) -> Tensor:
        return self.attending(x, self.remembered(context), visible)

    def remembered(self, context: Tensor) -> Tensor:
        """``[samples, 2 × heads, width, hidden / heads]``: the keys, and then the values."""
        memory = split_heads(self.key_value(context), 2 * self.heads)
        # Padding changes the order of attention's sums. Rounding to bfloat16 would blow up a
        # float32 sum's last bits, and a text would then depend on its batch.
        return memory.double() if memory.is_cpu and memory.dtype == torch.bfloat16 else memory

    def attending(self, x: Tensor, memory: Tensor, visible: Tensor | None) -> Tensor:
        query, (key, value) = split_heads(self.query(x), self.heads), memory.chunk(2, 1)
        mixed = scaled_dot_product_attention(query.to(key), key, value, visible).to(x)
        x = self.first_norm(self.merge.plus(mixed.transpose(1, 2).flatten(2), x))
        inner = self.up.gelu(x) if self.fused else self.activation(self.up(x))
        hidden: Tensor = self.second_norm(self.down.plus(inner, x))
        return hidden


def _dense(layers: list[Any], precision: torch.dtype) -> Dense | Int8Dense:
    return Int8Dense(*layers) if precision == torch.int8 else Dense(*layers, precision=precision)


def _floats(precision: torch.dtype) -> torch.dtype:
    """The precision of all but the matrix products."""
    return precision if precision.is_floating_point else torch.float32


def _norm(source: Any, config: Mapping[str, Any], precision: torch.dtype) -> nn.Module:
    return _filled(nn.LayerNorm(len(source.weight), config["layer_norm_eps"]), source, precision)


def _filled(layer: nn.Module, source: Any, precision: torch.dtype) -> nn.Module:
    for name in "weight", "bias":
        copy = getattr(source, name).detach().to(_floats(precision), copy=True)
        setattr(layer, name, nn.Parameter(copy))
    return layer


def activation(name: str) -> Any:
    if name == "gelu":
        return nn.GELU()
    from transformers.activations import get_activation  # takes seconds to import

    return get_activation(name)


def head_layers(model: Any, family: Family) -> list[Any]:
    """The layers between the last hidden state and the logits."""
    bend = activation(family.settings(vars(model.config))["head_act"])
    part = model.get_submodule
    return [part(family.transform), bend, part(family.head_norm), part(family.decoder)]


def at_sites(x: Tensor, sites: Tensor) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, sites, hidden]``."""
    return x.gather(1, sites[..., None].expand(-1, -1, x.shape[-1]))


def split_heads(x: Tensor, heads: int) -> Tensor:
    """``[samples, width, hidden]`` to ``[samples, heads, width, hidden / heads]``."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)
