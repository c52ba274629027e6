"""GPT and GPT-2 in Flax NNX. GPT normalises after each sum, and GPT-2 before each branch."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.backends.jax.attention import Cache, Context, attend
from bertgan.backends.jax.encoder import Transformer, at_sites
from bertgan.backends.jax.layers import ACTIVATIONS, Dropout, LayerNorm, Linear, activation
from bertgan.backends.jax.loading import Stored
from bertgan.errors import BertganError


def _norm(stored: Stored, name: str) -> LayerNorm:
    return LayerNorm(stored, name, stored.config["n_embd"], stored.config["layer_norm_epsilon"])


class Embeddings(nnx.Module):
    """Adds the position embeddings to the word embeddings."""

    def __init__(self, stored: Stored, name: str) -> None:
        config = stored.config
        self.positions = stored.take(name, config["n_positions"], config["n_embd"])
        self.first_position, self.rate = 0, config.get("embd_pdrop", 0.1)

    def __call__(self, words: Array, positions: Array, types: Any, drop: Dropout) -> Array:
        return drop(words + self.positions[positions])


class Attention(nnx.Module):
    """A layer's self-attention block."""

    def __init__(self, stored: Stored, name: str, *, gpt2: bool) -> None:
        config, hidden = stored.config, stored.config["n_embd"]
        self.project = Linear(stored, f"{name}.attn.c_attn", hidden, 3 * hidden, transposed=True)
        self.merge = Linear(stored, f"{name}.attn.c_proj", hidden, hidden, transposed=True)
        self.norm, self.norm_first = _norm(stored, f"{name}.ln_1"), gpt2
        self.heads = config["n_head"]
        self.rate, self.merge_rate = config.get("attn_pdrop", 0.1), config.get("resid_pdrop", 0.1)

    def __call__(
        self, x: Array, context: Context, cache: Cache | None, sites: Any, *drops: Dropout
    ) -> tuple[Array, Cache | None]:
        query, *others = jnp.split(self.project(self.norm(x) if self.norm_first else x), 3, -1)
        projections = at_sites(query, sites), *others
        mixed, cache = attend(projections, self.heads, context, cache, drops[0])
        x = at_sites(x, sites) + drops[1](self.merge(mixed))
        return x if self.norm_first else self.norm(x), cache


class FeedForward(nnx.Module):
    """A layer's feed-forward block."""

    def __init__(self, stored: Stored, name: str, *, gpt2: bool) -> None:
        config, hidden = stored.config, stored.config["n_embd"]
        inner = config.get("n_inner") or 4 * hidden
        self.up = Linear(stored, f"{name}.mlp.c_fc", hidden, inner, transposed=True)
        self.down = Linear(stored, f"{name}.mlp.c_proj", inner, hidden, transposed=True)
        self.norm, self.norm_first = _norm(stored, f"{name}.ln_2"), gpt2
        # What the first GPT calls gelu is the tanh approximation.
        first_gpts = config.get("afn", "gelu").replace("gelu", "gelu_new")
        self.activation = activation(config["activation_function"] if gpt2 else first_gpts)
        self.rate = config.get("resid_pdrop", 0.1)

    def __call__(self, x: Array, drop: Dropout) -> Array:
        inner = ACTIVATIONS[self.activation](self.up(self.norm(x) if self.norm_first else x))
        x = x + drop(self.down(inner))
        return x if self.norm_first else self.norm(x)


class Body(Transformer):
    def __init__(self, stored: Stored, *, gpt2: bool) -> None:
        config = stored.config
        words, positions = ("wte", "wpe") if gpt2 else ("tokens_embed", "positions_embed")
        self.words = stored.take(
            f"transformer.{words}.weight", config["vocab_size"], config["n_embd"]
        )
        self.embeddings = Embeddings(stored, f"transformer.{positions}.weight")
        names = [f"transformer.h.{number}" for number in range(config["n_layer"])]
        self.attentions = nnx.List([Attention(stored, name, gpt2=gpt2) for name in names])
        self.feeds = nnx.List([FeedForward(stored, name, gpt2=gpt2) for name in names])


class Head(nnx.Module):
    """The final layer norm, which GPT-2 has and GPT does not."""

    def __init__(self, stored: Stored, *, gpt2: bool) -> None:
        self.norm = _norm(stored, "transformer.ln_f") if gpt2 else None
        self.bias = None

    def __call__(self, x: Array) -> Array:
        return x if self.norm is None else self.norm(x)


class CausalLM(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        config = stored.config
        gpt2 = config["model_type"] == "gpt2"
        usual = config.get("scale_attn_weights", True) and config.get("is_causal", True)
        by_layer = config.get("scale_attn_by_inverse_layer_idx")
        if not (gpt2 or config["model_type"] == "openai-gpt") or by_layer or not usual:
            raise BertganError(
                "JAX runs no encoder-decoder, and no causal model but the standard GPT and GPT-2. "
                f"This one is a {config['model_type']}. Use the backend torch."
            )
        self.encoder, self.head = Body(stored, gpt2=gpt2), Head(stored, gpt2=gpt2)
        words, name = self.encoder.words, "lm_head.weight"
        tied = stored.tensors.decoder_is_tied(name, words.stored_as.text)
        self.untied = None if tied else stored.take(name, *words.shape)

    @property
    def decoder(self) -> nnx.Param[Array]:
        """``[tokens, hidden]``: a token's logit is its row's product with the head's state."""
        return self.encoder.words if self.untied is None else self.untied
