"""The one forward pass, which sampling, training, decoding and judging all call.

The pass is a chain of stages, which BERT and GPT each supply: the embeddings, and each layer's
attention and feed-forward blocks. ``run`` applies a stage. Inside a larger jitted program it is a
plain call, and otherwise it is a :class:`~bertgan.backends.jax.stages.Stages`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from bertgan.backends.jax.attention import Cache, Context, Lengths
from bertgan.backends.jax.layers import Dropouts
from bertgan.backends.packing import Tokens


def directly(stage: Callable[..., Any], *arguments: Any, **static: Any) -> Any:
    return stage(*arguments, **static)


def scanning(stage: Callable[..., Any], *arguments: Any, **static: Any) -> Any:
    """Call a stage directly. Given this, the layers run in a ``lax.scan``, and compile once."""
    return stage(*arguments, **static)


class Transformer(nnx.Module):
    """A model without its head."""

    #: ``[tokens, hidden]``: the word embeddings.
    words: nnx.Param[Array]
    embeddings: Any
    attentions: Any
    feeds: Any

    @property
    def room(self) -> int:
        """The maximum sequence length, in tokens."""
        return int(self.embeddings.positions.shape[0] - self.embeddings.first_position)

    def __call__(
        self,
        tokens: Tokens,
        visible: Array | Lengths,
        cache: list[Cache] | None = None,
        sites: Any = None,
        *,
        at: Any = 0,
        dropouts: Dropouts | None = None,
        run: Callable[..., Any] = directly,
    ) -> Any:
        """Return the last hidden states, everywhere or only at ``sites``.

        If the tokens are packed (they have a grid), ``sites`` are indices among them. Otherwise
        ``sites`` is ``[rows, sites]``. Each layer's entry of ``cache`` is replaced by one with the
        new keys and values, from position ``at`` on.
        """
        context, drop = Context(visible, tokens.grid, at), dropouts or Dropouts(None)
        x = run(_looked_up, self.words, None, tokens.ids)
        x = run(
            _applied, self.embeddings, x, tokens.positions, tokens.types, drop(self.embeddings.rate)
        )
        layers = [
            (attention, feed, (drop(attention.rate), drop(attention.merge_rate)), drop(feed.rate))
            for attention, feed in zip(self.attentions, self.feeds, strict=True)
        ]

        def layer(x: Array, parts: Any, number: int = 0, wanted: Any = None) -> tuple[Array, None]:
            (attention, feed, drops, last), in_rows = parts, wanted if tokens.grid is None else None
            x, new = run(_applied, attention, x, context, cache and cache[number], in_rows, *drops)
            if cache:
                cache[number] = new
            if wanted is not None and in_rows is None:
                x = run(_picked, None, x, wanted)
            return run(_applied, feed, x, last), None

        if run is scanning and len(layers) > 1:
            x, _ = jax.lax.scan(layer, x, jax.tree.map(lambda *x: jnp.stack(x), *layers[:-1]))
        else:
            for number, parts in enumerate(layers[:-1]):
                x, _ = layer(x, parts, number)
        # The last layer needs keys and values everywhere, but the rest only at the sites.
        x, _ = layer(x, layers[-1], len(layers) - 1, sites)
        return x

    def new_cache(self, rows: int, sites: int) -> list[Cache]:
        heads = self.attentions[0].heads
        empty = jnp.zeros((rows, heads, sites, self.words.shape[1] // heads), self.words.dtype)
        return [Cache(empty, empty)] * len(self.attentions)


def at_sites(x: Array, sites: Array | None) -> Array:
    return x if sites is None else jnp.take_along_axis(x, sites[..., None], 1)


def _applied(layer: Any, *arguments: Any) -> Any:
    return layer(*arguments)


def _looked_up(words: Any, _: None, ids: Array) -> Any:
    return words[ids]


def _picked(_: None, x: Array, tokens: Array) -> Array:
    return x[tokens]
