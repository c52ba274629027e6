"""BERT and its families in Flax NNX, with their masked-LM and classification heads."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface.families import FAMILIES, Family, family_of
from bertgan.backends.jax.attention import Cache, Context, Lengths, attend
from bertgan.backends.jax.encoder import Transformer, at_sites
from bertgan.backends.jax.layers import (
    ACTIVATIONS,
    NO_DROPOUT,
    Dropout,
    ExactLinear,
    LayerNorm,
    Linear,
    activation,
    decoded,
)
from bertgan.backends.jax.loading import Stored
from bertgan.backends.packing import Tokens
from bertgan.errors import BertganError


def _family(stored: Stored) -> tuple[Family, dict[str, Any]]:
    """Return the model's family, and its settings under BERT's keys."""
    if stored.config.get("is_decoder"):
        raise BertganError("JAX does not run an encoder as a decoder. Use the backend torch.")
    if not (family := family_of(stored.config)):
        raise BertganError(
            f"JAX does not run models of the type {stored.config.get('model_type')}, only "
            f"{', '.join(FAMILIES)}. Use the backend torch."
        )
    return family, family.settings(stored.config)


def _norm(stored: Stored, name: str) -> LayerNorm:
    _, config = _family(stored)
    return LayerNorm(stored, name, config["hidden_size"], config["layer_norm_eps"])


def _table(stored: Stored, kind: str, rows: str) -> nnx.Param[Array]:
    family, config = _family(stored)
    name = f"{family.prefix}.embeddings.{kind}_embeddings.weight"
    return stored.take(name, config[rows], config["hidden_size"])


class Embeddings(nnx.Module):
    """Adds the position and type embeddings to the word embeddings, and normalises the sum."""

    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        self.positions = _table(stored, "position", "max_position_embeddings")
        typed = config["type_vocab_size"]
        self.types = _table(stored, "token_type", "type_vocab_size") if typed else None
        self.first_position, self.rate = config["first_position"], config["hidden_dropout_prob"]
        self.norm = _norm(stored, f"{family.prefix}.embeddings.LayerNorm")

    def __call__(self, words: Array, positions: Array, types: Array | None, drop: Dropout) -> Array:
        # The embeddings have no matrix product to speed up, so they are summed in float32.
        x = words.astype(jnp.float32) + self.positions[positions + self.first_position]
        if self.types is not None:
            x = x + self.types[0 if types is None else types.clip(0, len(self.types) - 1)]
        return drop(self.norm(x).astype(words.dtype))


class Attention(nnx.Module):
    """A layer's self-attention block."""

    def __init__(self, stored: Stored, name: str) -> None:
        family, config = _family(stored)
        hidden = config["hidden_size"]
        self.query = ExactLinear(stored, f"{name}.{family.query}", hidden, hidden)
        self.key = ExactLinear(stored, f"{name}.{family.key}", hidden, hidden)
        self.value = Linear(stored, f"{name}.{family.value}", hidden, hidden)
        self.merge = Linear(stored, f"{name}.{family.merge}", hidden, hidden)
        self.norm = _norm(stored, f"{name}.{family.first_norm}")
        self.heads = config["num_attention_heads"]
        self.rate, self.merge_rate = config["attention_probs_dropout_prob"], config["merge_dropout"]

    def __call__(
        self, x: Array, context: Context, cache: Cache | None, sites: Any, *drops: Dropout
    ) -> tuple[Array, Cache | None]:
        asking = at_sites(x, sites)
        projections = self.query(asking), self.key(x), self.value(x)
        mixed, cache = attend(projections, self.heads, context, cache, drops[0])
        return self.norm(asking + drops[1](self.merge(mixed))), cache


class FeedForward(nnx.Module):
    """A layer's feed-forward block."""

    def __init__(self, stored: Stored, name: str) -> None:
        family, config = _family(stored)
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self.up = Linear(stored, f"{name}.{family.up}", hidden, inner)
        self.down = Linear(stored, f"{name}.{family.down}", inner, hidden)
        self.norm = _norm(stored, f"{name}.{family.second_norm}")
        self.activation, self.rate = activation(config["hidden_act"]), config["hidden_dropout_prob"]

    def __call__(self, x: Array, drop: Dropout = NO_DROPOUT) -> Array:
        return self.norm(x + drop(self.down(ACTIVATIONS[self.activation](self.up(x)))))


class Encoder(Transformer):
    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        names = [f"{family.prefix}.{family.layers}.{n}" for n in range(config["num_hidden_layers"])]
        self.words, self.embeddings = _table(stored, "word", "vocab_size"), Embeddings(stored)
        self.attentions = nnx.List([Attention(stored, name) for name in names])
        self.feeds = nnx.List([FeedForward(stored, name) for name in names])


class Head(nnx.Module):
    """The masked-LM head, without its decoder's weight."""

    def __init__(self, stored: Stored) -> None:
        family, config = _family(stored)
        hidden, tokens = config["hidden_size"], config["vocab_size"]
        self.transform = ExactLinear(stored, family.transform, hidden, hidden)
        self.activation = activation(config["head_act"])
        self.norm = _norm(stored, family.head_norm)
        self.bias = stored.take(family.decoder_bias, tokens, unless=f"{family.decoder}.bias")

    def __call__(self, x: Array) -> Array:
        """Return the state whose product with a token's row of the decoder gives its logit."""
        return self.norm(ACTIVATIONS[self.activation](self.transform(x)))


class MaskedLM(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        self.encoder, self.head = Encoder(stored), Head(stored)
        name, tied = f"{_family(stored)[0].decoder}.weight", stored.tensors.decoder_is_tied()
        self.untied = None if tied else stored.take(name, *self.encoder.words.shape)

    @property
    def decoder(self) -> nnx.Param[Array]:
        return self.encoder.words if self.untied is None else self.untied

    def __call__(self, ids: Array, visible: Array | Lengths, sites: Array) -> Array:
        """Return the logits at ``[rows, sites]``, in float32."""
        states = self.encoder(Tokens(ids, jnp.arange(ids.shape[1])), visible, sites=sites)
        return decoded(self.head(states), self.decoder, self.head.bias)


class Pooler(nnx.Module):
    """Turns last hidden states into each label's logit. A sentence uses its start token's state."""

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
