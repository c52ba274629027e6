"""BERT and its families in Flax NNX, with their masked-LM and classification heads."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface.families import FAMILIES, Family, family_of
from bertgan.backends.jax.layers import (
    ACTIVATIONS,
    NO_DROPOUT,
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


def _table(stored: Stored, kind: str, rows: str) -> nnx.Param[Array]:
    family, config = _family(stored)
    name = f"{family.prefix}.embeddings.{kind}_embeddings.weight"
    return stored.take(name, config[rows], config["hidden_size"])


class Embeddings(nnx.Module):
    """All but the words'."""

    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        self.positions = _table(stored, "position", "max_position_embeddings")
        typed = config["type_vocab_size"]
        self.types = _table(stored, "token_type", "type_vocab_size") if typed else None
        self.first_position, self.rate = config["first_position"], config["hidden_dropout_prob"]
        self.norm = _norm(stored, f"{family.prefix}.embeddings.LayerNorm")

    def __call__(self, words: Array, positions: Array, parts: Array | None = None) -> Array:
        if self.types is not None:
            last = min(1, self.types.shape[0] - 1)
            words = words + self.types[0 if parts is None else parts.clip(0, last)]
        return self.norm(words + self.positions[positions + self.first_position])


class Attention(nnx.Module):
    """The first half of a layer."""

    def __init__(self, stored: Stored, name: str) -> None:
        family, config = _family(stored)
        hidden = config["hidden_size"]
        self.query = Linear(stored, f"{name}.{family.query}", hidden, hidden)
        self.key = Linear(stored, f"{name}.{family.key}", hidden, hidden)
        self.value = Linear(stored, f"{name}.{family.value}", hidden, hidden)
        self.merge = Linear(stored, f"{name}.{family.merge}", hidden, hidden)
        self.norm = _norm(stored, f"{name}.{family.first_norm}")
        self.heads = config["num_attention_heads"]
        self.rate, self.merge_rate = config["attention_probs_dropout_prob"], config["merge_dropout"]

    def __call__(self, x: Array, context: Array, visible: Visible) -> Array:
        mixed = attend(self.query(x), self.key(context), self.value(context), visible, self.heads)
        return self.merged(x, mixed)

    def merged(self, x: Array, mixed: Array, drop: Dropout = NO_DROPOUT) -> Array:
        return self.norm(x + drop(self.merge(mixed)))


class FeedForward(nnx.Module):
    """The second half."""

    def __init__(self, stored: Stored, name: str) -> None:
        family, config = _family(stored)
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self.up = Linear(stored, f"{name}.{family.up}", hidden, inner)
        self.down = Linear(stored, f"{name}.{family.down}", inner, hidden)
        self.norm = _norm(stored, f"{name}.{family.second_norm}")
        self.activation, self.rate = activation(config["hidden_act"]), config["hidden_dropout_prob"]

    def __call__(self, x: Array, drop: Dropout = NO_DROPOUT) -> Array:
        return self.norm(x + drop(self.down(ACTIVATIONS[self.activation](self.up(x)))))


class Encoder(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        names = [f"{family.prefix}.{family.layers}.{n}" for n in range(config["num_hidden_layers"])]
        self.words, self.embeddings = _table(stored, "word", "vocab_size"), Embeddings(stored)
        self.attentions = nnx.List([Attention(stored, name) for name in names])
        self.feeds = nnx.List([FeedForward(stored, name) for name in names])

    @property
    def layers(self) -> list[tuple[Attention, FeedForward]]:
        return list(zip(self.attentions, self.feeds, strict=True))

    @property
    def room(self) -> int:
        """The most ids that it reads."""
        return int(self.embeddings.positions.shape[0] - self.embeddings.first_position)

    def __call__(
        self, ids: Array, positions: Array, visible: Visible, sites: Array | None = None
    ) -> Array:
        """The last hidden states: everywhere, or only at ``sites``.

        The last layer needs keys and values everywhere, but all else only at the sites.
        """
        x = self.embeddings(self.words[ids], positions)
        *layers, (last, last_feed) = self.layers
        for attention, feed in layers:
            x = feed(attention(x, x, visible))
        wanted = x if sites is None else jnp.take_along_axis(x, sites[..., None], 1)
        return last_feed(last(wanted, x, visible))


class Head(nnx.Module):
    """The masked-LM head, but for the weights of its decoder."""

    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        hidden, tokens = config["hidden_size"], config["vocab_size"]
        self.transform = Linear(stored, family.transform, hidden, hidden)
        self.activation = activation(config["head_act"])
        self.norm = _norm(stored, family.head_norm)
        self.bias = stored.take(family.decoder_bias, tokens, unless=f"{family.decoder}.bias")

    def __call__(self, x: Array, decoder: Any) -> Array:
        """The logits in float32, from last hidden states."""
        return self.decoded(self.transformed(x), decoder)

    def transformed(self, x: Array) -> Array:
        return self.norm(ACTIVATIONS[self.activation](self.transform(x)))

    def decoded(self, x: Array, decoder: Any, tokens: Any = ...) -> Array:
        """The logits of some tokens, or of all."""
        # Logits reach 80, where bfloat16 has steps of a half.
        weight = decoder[tokens].astype(x.dtype)
        logits = contract("...h,vh->...v", x, weight, preferred_element_type=jnp.float32)
        return logits + self.bias[tokens]


class MaskedLM(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        self.encoder, self.head = Encoder(stored), Head(stored)
        # As in transformers, a decoder that the checkpoint holds wins over what it is tied to.
        self.untied = stored.apart(f"{family.decoder}.weight", self.encoder.words)
        if not config.get("tie_word_embeddings", True):
            raise BertganError(
                "On JAX, the decoder must be tied to the word embeddings. Use the backend torch."
            )

    @property
    def decoder(self) -> nnx.Param[Array]:
        return self.encoder.words if self.untied is None else self.untied

    def __call__(
        self, ids: Array, positions: Array, visible: Visible, sites: Array | None = None
    ) -> Array:
        """``[rows, width or sites, tokens]``: the logits, in float32."""
        return self.head(self.encoder(ids, positions, visible, sites), self.decoder)


class Pooler(nnx.Module):
    """Each label's logits, from last hidden states. Read a sentence's at its start token."""

    def __init__(self, stored: Stored, labels: int) -> None:
        family, config = _family(stored)
        hidden = config["hidden_size"]
        self.dense = Linear(stored, family.pooler, hidden, hidden)
        self.logit = Linear(stored, family.logit, hidden, labels)
        self.activation = family.pooler_activation
        self.rates = config["pooler_dropout"], config["classifier_dropout"]

    def __call__(self, x: Array, first: Dropout = NO_DROPOUT, then: Dropout = NO_DROPOUT) -> Array:
        return self.logit(then(ACTIVATIONS[self.activation](self.dense(first(x)))))


class Classifier(nnx.Module):
    def __init__(self, stored: Stored, labels: int = 1) -> None:
        self.encoder, self.pooler = Encoder(stored), Pooler(stored, labels)
