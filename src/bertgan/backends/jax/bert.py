"""BERT in Flax NNX, with its masked-LM and classification heads."""

from functools import partial

import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.backends.jax.layers import (
    ACTIVATIONS,
    Dropout,
    LayerNorm,
    Linear,
    activation,
    attend,
    contract,
)
from bertgan.backends.jax.loading import Source
from bertgan.errors import BertganError


def _norm(source: Source, name: str) -> LayerNorm:
    size, epsilon = source.config["hidden_size"], source.config.get("layer_norm_eps", 1e-12)
    return LayerNorm(source, f"{name}.LayerNorm", size, epsilon)


class Layer(nnx.Module):
    def __init__(self, source: Source, name: str) -> None:
        config = source.config
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self.query = Linear(source, f"{name}.attention.self.query", hidden, hidden)
        self.key = Linear(source, f"{name}.attention.self.key", hidden, hidden)
        self.value = Linear(source, f"{name}.attention.self.value", hidden, hidden)
        self.merge = Linear(source, f"{name}.attention.output.dense", hidden, hidden)
        self.first_norm = _norm(source, f"{name}.attention.output")
        self.up = Linear(source, f"{name}.intermediate.dense", hidden, inner)
        self.down = Linear(source, f"{name}.output.dense", inner, hidden)
        self.second_norm = _norm(source, f"{name}.output")
        self.heads = config["num_attention_heads"]
        self.activation = activation(config["hidden_act"])
        self.rate = config["hidden_dropout_prob"]
        self.attention_rate = config["attention_probs_dropout_prob"]

    def __call__(self, x: Array, context: Array, visible: Array, drop: Dropout) -> Array:
        query, key, value = self.query(x), self.key(context), self.value(context)
        thin = partial(drop, rate=self.attention_rate)
        mixed = attend(query, key, value, visible, self.heads, thin)
        x = self.first_norm(x + drop(self.merge(mixed), self.rate))
        inner = ACTIVATIONS[self.activation](self.up(x))
        return self.second_norm(x + drop(self.down(inner), self.rate))


class Encoder(nnx.Module):
    def __init__(self, source: Source) -> None:
        config, name = source.config, "bert.embeddings"

        def table(kind: str, rows: str) -> nnx.Param[Array]:
            shape = config[rows], config["hidden_size"]
            return source.take(f"{name}.{kind}_embeddings.weight", *shape)

        self.words = table("word", "vocab_size")
        self.positions = table("position", "max_position_embeddings")
        self.types = table("token_type", "type_vocab_size")
        self.norm = _norm(source, name)
        self.rate = config["hidden_dropout_prob"]
        self.layers = nnx.List(
            [Layer(source, f"bert.encoder.layer.{n}") for n in range(config["num_hidden_layers"])]
        )

    def __call__(
        self,
        words: Array,
        positions: Array,
        visible: Array,
        drop: Dropout,
        sites: Array | None = None,
    ) -> Array:
        """The last hidden states, from word embeddings: everywhere, or only at ``sites``.

        The last layer needs keys and values everywhere, but all else only at the sites.
        """
        x = drop(self.norm(words + self.types[0] + self.positions[positions]), self.rate)
        *layers, last = self.layers
        for layer in layers:
            x = layer(x, x, visible, drop)
        wanted = x if sites is None else jnp.take_along_axis(x, sites[..., None], 1)
        hidden: Array = last(wanted, x, visible, drop)
        return hidden


class MaskedLM(nnx.Module):
    def __init__(self, source: Source) -> None:
        config, name = source.config, "cls.predictions"
        hidden, tokens = config["hidden_size"], config["vocab_size"]
        self.encoder = Encoder(source)
        self.transform = Linear(source, f"{name}.transform.dense", hidden, hidden)
        self.activation = activation(config["hidden_act"])
        self.norm = _norm(source, f"{name}.transform")
        self.bias = source.take(f"{name}.bias", tokens)
        if not config.get("tie_word_embeddings", True):
            raise BertganError(
                "On JAX, BERT's decoder must be tied to its word embeddings. Use the backend torch."
            )

    def __call__(
        self,
        ids: Array,
        positions: Array,
        visible: Array,
        drop: Dropout,
        sites: Array | None = None,
    ) -> Array:
        """``[rows, width or sites, tokens]``: the logits, in float32."""
        x = self.encoder(self.encoder.words[ids], positions, visible, drop, sites)
        x = self.norm(ACTIVATIONS[self.activation](self.transform(x)))
        logits = contract("bsh,vh->bsv", x, self.encoder.words[...]) + self.bias[...]
        return logits.astype(jnp.float32)


class Classifier(nnx.Module):
    def __init__(self, source: Source) -> None:
        config, hidden = source.config, source.config["hidden_size"]
        self.encoder = Encoder(source)
        self.pooler = Linear(source, "bert.pooler.dense", hidden, hidden)
        self.head = Linear(source, "classifier", hidden, 1)
        rate = config.get("classifier_dropout")
        self.rate = config["hidden_dropout_prob"] if rate is None else rate

    def __call__(self, words: Array, positions: Array, visible: Array, drop: Dropout) -> Array:
        """``[rows, width]``: a sentence's logit is the one at its start token."""
        pooled = jnp.tanh(self.pooler(self.encoder(words, positions, visible, drop)))
        return self.head(drop(pooled, self.rate))[..., 0]
