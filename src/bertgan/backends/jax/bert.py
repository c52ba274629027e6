"""BERT and its families in Flax NNX, with their masked-LM and classification heads."""

from functools import partial
from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface.families import FAMILIES, Family, family_of
from bertgan.backends.jax.layers import (
    ACTIVATIONS,
    Dropout,
    LayerNorm,
    Linear,
    Visible,
    activation,
    attend,
    contract,
)
from bertgan.backends.jax.loading import Stored
from bertgan.errors import BertganError


def _family(stored: Stored) -> tuple[Family, dict[str, Any]]:
    """The model's family, and its settings under BERT's keys."""
    if not (family := family_of(stored.config)):
        raise BertganError(
            f"JAX does not run models of the type {stored.config.get('model_type')}, only "
            f"{', '.join(FAMILIES)}. Use the backend torch."
        )
    if stored.config.get("is_decoder"):
        raise BertganError("JAX does not run an encoder as a decoder. Use the backend torch.")
    return family, family.settings(stored.config)


def _norm(stored: Stored, name: str) -> LayerNorm:
    _, config = _family(stored)
    return LayerNorm(stored, name, config["hidden_size"], config["layer_norm_eps"])


class Layer(nnx.Module):
    def __init__(self, stored: Stored, name: str) -> None:
        family, config = _family(stored)
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self.query = Linear(stored, f"{name}.{family.query}", hidden, hidden)
        self.key = Linear(stored, f"{name}.{family.key}", hidden, hidden)
        self.value = Linear(stored, f"{name}.{family.value}", hidden, hidden)
        self.merge = Linear(stored, f"{name}.{family.merge}", hidden, hidden)
        self.first_norm = _norm(stored, f"{name}.{family.first_norm}")
        self.up = Linear(stored, f"{name}.{family.up}", hidden, inner)
        self.down = Linear(stored, f"{name}.{family.down}", inner, hidden)
        self.second_norm = _norm(stored, f"{name}.{family.second_norm}")
        self.heads = config["num_attention_heads"]
        self.activation = activation(config["hidden_act"])
        self.rate, self.merge_rate = config["hidden_dropout_prob"], config["merge_dropout"]
        self.attention_rate = config["attention_probs_dropout_prob"]

    def __call__(self, x: Array, context: Array, visible: Visible, drop: Dropout) -> Array:
        return self.attending(
            x, self.query(x), self.key(context), self.value(context), visible, drop
        )

    def attending(
        self, x: Array, query: Array, key: Array, value: Array, visible: Visible, drop: Dropout
    ) -> Array:
        thin = partial(drop, rate=self.attention_rate)
        mixed = attend(query, key, value, visible, self.heads, thin)
        x = self.first_norm(x + drop(self.merge(mixed), self.merge_rate))
        inner = ACTIVATIONS[self.activation](self.up(x))
        return self.second_norm(x + drop(self.down(inner), self.rate))


class Encoder(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        name, layers = f"{family.prefix}.embeddings", f"{family.prefix}.{family.layers}"

        def table(kind: str, rows: str) -> nnx.Param[Array]:
            shape = config[rows], config["hidden_size"]
            return stored.take(f"{name}.{kind}_embeddings.weight", *shape)

        self.words = table("word", "vocab_size")
        self.positions = table("position", "max_position_embeddings")
        self.types = table("token_type", "type_vocab_size") if config["type_vocab_size"] else None
        self.first_position = config["first_position"]
        self.norm = _norm(stored, f"{name}.LayerNorm")
        self.rate = config["hidden_dropout_prob"]
        self.layers = nnx.List(
            [Layer(stored, f"{layers}.{n}") for n in range(config["num_hidden_layers"])]
        )

    def __call__(
        self,
        words: Array,
        positions: Array,
        visible: Visible,
        drop: Dropout,
        sites: Array | None = None,
        parts: Array | None = None,
    ) -> Array:
        """The last hidden states, from word embeddings: everywhere, or only at ``sites``.

        The last layer needs keys and values everywhere, but all else only at the sites.
        """
        x = drop(self.embedded(words, positions, parts), self.rate)
        *layers, last = self.layers
        for layer in layers:
            x = layer(x, x, visible, drop)
        wanted = x if sites is None else jnp.take_along_axis(x, sites[..., None], 1)
        hidden: Array = last(wanted, x, visible, drop)
        return hidden

    def embedded(self, words: Array, positions: Array, parts: Array | None = None) -> Array:
        if self.types is not None:
            last = min(1, self.types.shape[0] - 1)
            words = words + self.types[0 if parts is None else parts.clip(0, last)]
        return self.norm(words + self.positions[positions + self.first_position])


class MaskedLM(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        hidden, tokens = config["hidden_size"], config["vocab_size"]
        self.encoder = Encoder(stored)
        self.transform = Linear(stored, family.transform, hidden, hidden)
        self.activation = activation(config["head_act"])
        self.norm = _norm(stored, family.head_norm)
        # As in transformers, a decoder that the checkpoint holds wins over what it is tied to.
        self.decoder = stored.apart(f"{family.decoder}.weight", self.encoder.words)
        self.bias = stored.take(family.decoder_bias, tokens, unless=f"{family.decoder}.bias")
        if not config.get("tie_word_embeddings", True):
            raise BertganError(
                "On JAX, the decoder must be tied to the word embeddings. Use the backend torch."
            )

    def __call__(
        self,
        ids: Array,
        positions: Array,
        visible: Visible,
        drop: Dropout,
        sites: Array | None = None,
    ) -> Array:
        """``[rows, width or sites, tokens]``: the logits, in float32."""
        return self.head(self.encoder(self.encoder.words[ids], positions, visible, drop, sites))

    def head(self, x: Array) -> Array:
        """The logits, from last hidden states."""
        return self.decoded(self.transformed(x))

    def transformed(self, x: Array) -> Array:
        return self.norm(ACTIVATIONS[self.activation](self.transform(x)))

    def decoded(self, x: Array, tokens: Any = ...) -> Array:
        """The logits of some tokens, or of all."""
        words = self.encoder.words if self.decoder is None else self.decoder
        # Logits reach 80, where bfloat16 has steps of a half.
        logits = contract("bsh,vh->bsv", x, words[tokens], preferred_element_type=jnp.float32)
        return logits + self.bias[tokens]


class Classifier(nnx.Module):
    def __init__(self, stored: Stored, labels: int = 1) -> None:
        family, config = _family(stored)
        hidden = config["hidden_size"]
        self.encoder = Encoder(stored)
        self.pooler = Linear(stored, family.pooler, hidden, hidden)
        self.head = Linear(stored, family.logit, hidden, labels)
        self.activation = family.pooler_activation
        self.rate, self.pooler_rate = config["classifier_dropout"], config["pooler_dropout"]

    def __call__(
        self,
        words: Array,
        positions: Array,
        visible: Array,
        drop: Dropout,
        parts: Array | None = None,
    ) -> tuple[Array, Array]:
        """Each label's logits, and the last hidden states. Read a sentence's at its start token."""
        states = self.encoder(words, positions, visible, drop, parts=parts)
        pooled = ACTIVATIONS[self.activation](self.pooler(drop(states, self.pooler_rate)))
        return self.head(drop(pooled, self.rate)), states
