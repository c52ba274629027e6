"""The Discriminator port, on JAX."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface import weights
from bertgan.backends.jax import tuning
from bertgan.backends.jax.bert import Classifier, Pooler
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import Dropout, Dropouts, contract
from bertgan.backends.jax.loading import Stored, load, named, save
from bertgan.backends.jax.passes import packed_for
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.training import Learner
from bertgan.backends.packing import Packed, split_key
from bertgan.backends.shapes import grown
from bertgan.domain.rows import at_sites
from bertgan.domain.training.minibatch import likeness
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch, Floats, Ints


class _Minibatch(nnx.Module):
    def __init__(self, layer: Mapping[str, Floats], device: jax.Device) -> None:
        self.projection, self.weight = (
            named(layer[name], name, device) for name in ("projection", "weight")
        )

    def __call__(self, states: Any, others: Any) -> Array:
        layer = {"projection": self.projection[...], "weight": self.weight[...]}
        with jax.default_matmul_precision("highest"):
            added: Array = likeness(layer, states, others, jnp)
        return added


class _Model(nnx.Module):
    def __init__(self, stored: Stored, layer: Mapping[str, Floats], device: jax.Device) -> None:
        self.classifier = Classifier(stored)
        self.minibatch = _Minibatch(layer, device) if layer else None


class _Pass(NamedTuple):
    packed: Packed
    sentences: int
    stages: Stages
    dropouts: Dropouts


@guarded
class JaxDiscriminator:
    """BERT with one logit on its pooled output, whose weights are ``head`` or the checkpoint's."""

    def __init__(
        self,
        folder: Path,
        device: jax.Device,
        head: Floats | None,
        minibatch: Mapping[str, Floats] | None,
        precision: str,
    ) -> None:
        layer = weights.read_minibatch(folder) if head is None else minibatch or {}
        model = load(partial(_Model, layer=layer, device=device), folder, device, head)
        self._learner, self._precision = Learner(model, device), precision
        self.state, self.restore = self._learner.state, self._learner.restore
        self._config = weights.read_config(folder)

    def score(self, batch: Batch) -> Floats:
        return np.asarray(self._of_sentences(self._begin(batch, learning=False)))[: len(batch.ids)]

    def score_tokens(self, batch: Batch) -> Floats:
        begun = self._begin(batch, learning=False)
        return begun.packed.unpacked(np.asarray(self._of_tokens(begun)))

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        logits = [self._backward(term, split_key(dropout, n)) for n, term in enumerate(terms)]
        self._learner.step(update)
        return logits

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        begun, (rows, inside) = (
            self._begin(batch, learning=True),
            at_sites(batch, sites, candidates),
        )
        logits = self._of_sentences(begun, others_fixed=True)
        gradient = begun.stages.words_gradient(
            grown(np.ones(begun.sentences, np.float32), logits.shape)
        )
        read, words = begun.packed.readout(rows), self._learner.model.classifier.encoder.words
        found = np.zeros(candidates.shape, np.float32)
        found[inside] = np.asarray(_along(gradient, read.sites, words, read.targets))[
            : inside.sum()
        ]
        return found

    def save(self, folder: Path) -> None:
        save(self._learner.model.classifier, self._config, weights.DISCRIMINATOR, folder)
        if layer := self._learner.model.minibatch:
            arrays = {"projection": layer.projection[...], "weight": layer.weight[...]}
            weights.write_minibatch(folder, jax.device_get(arrays))

    def _begin(self, batch: Batch, learning: bool, dropout: int | None = None) -> _Pass:
        packed = packed_for(self._learner.model.classifier.encoder, batch)
        return _Pass(packed, len(batch.ids), Stages(self._precision, learning), Dropouts(dropout))

    def _head_inputs(self, begun: _Pass, sites: Ints | None) -> tuple[Any, ...]:
        """Return the last hidden states, and the dropout masks of the head."""
        model, (packed, _, stages, dropouts) = self._learner.model.classifier, begun
        states = model.encoder(
            packed.tokens, packed.visible, None, sites, dropouts=dropouts, run=stages
        )
        return states, *map(dropouts, model.pooler.rates)

    def _of_tokens(self, begun: _Pass) -> Any:
        pooler = self._learner.model.classifier.pooler
        return begun.stages(_logits, pooler, *self._head_inputs(begun, None))

    def _of_sentences(self, begun: _Pass, others_fixed: bool = False) -> Any:
        """Return the sentences' logits, and then some padding."""
        model, inputs = self._learner.model, self._head_inputs(begun, begun.packed.starts())
        if not model.minibatch:
            return begun.stages(_logits, model.classifier.pooler, *inputs)
        both = model.classifier.pooler, model.minibatch
        return begun.stages(_among, both, *inputs, count=begun.sentences, fixed=others_fixed)

    def _backward(self, term: Term, dropout: int | None) -> Floats:
        begun = self._begin(term.batch, True, dropout)
        if term.weights is None:
            logits, count = self._of_sentences(begun), begun.sentences
            given = [
                grown(np.broadcast_to(x, count), logits.shape) for x in (term.label, 1 / count)
            ]
        else:
            logits = self._of_tokens(begun)
            given = list(map(begun.packed.packed, np.broadcast_arrays(term.label, term.weights)))
        labels, shares = (x.astype(np.float32) for x in given)
        begun.stages.learn(_by_logits(logits, labels, shares, term.loss), self._learner.gradient)
        if term.clip is not None:
            self._learner.clip(term.clip)
        found = np.asarray(logits)
        return found[: begun.sentences] if term.weights is None else begun.packed.unpacked(found)


def _logits(pooler: Pooler, states: Array, *drops: Dropout) -> Array:
    return pooler(states, *drops)[:, 0].astype(jnp.float32)


def _among(
    layers: tuple[Pooler, _Minibatch], states: Array, *drops: Dropout, count: int, fixed: bool
) -> Array:
    (pooler, minibatch), own = layers, states[:count].astype(jnp.float32)
    added = minibatch(own, jax.lax.stop_gradient(own) if fixed else own)
    return _logits(pooler, states, *drops).at[:count].add(added)


@partial(tuning.jit, static_argnames="loss")
def _by_logits(logits: Array, labels: Array, shares: Array, loss: Any) -> Any:
    return jax.grad(lambda logits: (shares * loss(logits, labels, jnp)).sum())(logits)


@tuning.jit
def _along(gradient: Array, tokens: Array, words: Any, candidates: Array) -> Array:
    return contract("sh,skh->sk", gradient[tokens], words[candidates])
