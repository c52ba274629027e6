"""GPT and GPT-2 in Flax NNX. GPT normalises after each sum, and GPT-2 before each branch."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.backends.jax.layers import (
    ACTIVATIONS,
    LayerNorm,
    Linear,
    activation,
    attend,
)
from bertgan.backends.jax.loading import Stored
from bertgan.errors import BertganError

#: One layer's keys and values, each ``[samples, length, hidden]``.
Cache = tuple[Array, Array]


class Block(nnx.Module):
    def __init__(self, stored: Stored, name: str, *, gpt2: bool) -> None:
        config = stored.config
        hidden, epsilon = config["n_embd"], config["layer_norm_epsilon"]
        inner = config.get("n_inner") or 4 * hidden
        self.project = Linear(stored, f"{name}.attn.c_attn", hidden, 3 * hidden, transposed=True)
        self.merge = Linear(stored, f"{name}.attn.c_proj", hidden, hidden, transposed=True)
        self.up = Linear(stored, f"{name}.mlp.c_fc", hidden, inner, transposed=True)
        self.down = Linear(stored, f"{name}.mlp.c_proj", inner, hidden, transposed=True)
        self.first_norm = LayerNorm(stored, f"{name}.ln_1", hidden, epsilon)
        self.second_norm = LayerNorm(stored, f"{name}.ln_2", hidden, epsilon)
        self.heads, self.norm_first = config["n_head"], gpt2
        # What the first GPT calls gelu is the tanh approximation.
        first_gpts = config.get("afn", "gelu").replace("gelu", "gelu_new")
        self.activation = activation(config["activation_function"] if gpt2 else first_gpts)

    def __call__(
        self, x: Array, visible: Array, cache: Cache | None, at: Array | int
    ) -> tuple[Array, Cache]:
        inputs = self.first_norm(x) if self.norm_first else x
        query, key, value = jnp.split(self.project(inputs), 3, -1)
        if cache is not None:
            key = jax.lax.dynamic_update_slice_in_dim(cache[0], key, at, 1)
            value = jax.lax.dynamic_update_slice_in_dim(cache[1], value, at, 1)
        x = x + self.merge(attend(query, key, value, visible, self.heads))
        if self.norm_first:
            return x + self._feed(self.second_norm(x)), (key, value)
        x = self.first_norm(x)
        return self.second_norm(x + self._feed(x)), (key, value)

    def _feed(self, x: Array) -> Array:
        return self.down(ACTIVATIONS[self.activation](self.up(x)))


class CausalLM(nnx.Module):
    def __init__(self, stored: Stored) -> None:
        config = stored.config
        gpt2 = config["model_type"] == "gpt2"
        usual = config.get("scale_attn_weights", True) and config.get("is_causal", True)
        by_layer = config.get("scale_attn_by_inverse_layer_idx")
        if not (gpt2 or config["model_type"] == "openai-gpt") or by_layer or not usual:
            raise BertganError(
                "On JAX, the causal model of a judge or a baseline must be a standard GPT or "
                f"GPT-2, and this {config['model_type']} is not. Use the backend torch for others."
            )
        tokens, hidden = config["vocab_size"], config["n_embd"]
        words, positions = ("wte", "wpe") if gpt2 else ("tokens_embed", "positions_embed")
        self.words = stored.take(f"{words}.weight", tokens, hidden)
        self.positions = stored.take(f"{positions}.weight", config["n_positions"], hidden)
        self.blocks = nnx.List(
            [Block(stored, f"h.{n}", gpt2=gpt2) for n in range(config["n_layer"])]
        )
        self.norm = (
            LayerNorm(stored, "ln_f", hidden, config["layer_norm_epsilon"]) if gpt2 else None
        )
        tied = config.get("tie_word_embeddings", True)
        name = "lm_head.weight"
        self.decoder = stored.apart(name, self.words) if tied else stored.take(name, tokens, hidden)

    def __call__(
        self,
        ids: Array,
        positions: Array,
        visible: Array,
        caches: list[Cache] | None = None,
        at: Array | int = 0,
    ) -> tuple[Array, list[Cache]]:
        """The last states, and each layer's keys and values: ``caches`` with new ones ``at``."""
        x, grown = self.words[ids] + self.positions[positions], []
        for index, block in enumerate(self.blocks):
            x, cache = block(x, visible, caches[index] if caches else None, at)
            grown.append(cache)
        return x if self.norm is None else self.norm(x), grown

    @property
    def head(self) -> Array:
        """``[tokens, hidden]``: a token's logit is its row's product with a last state."""
        return (self.words if self.decoder is None else self.decoder)[...]
