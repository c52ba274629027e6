"""The Discriminator port."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface import weights
from bertgan.backends.failures import reports_memory
from bertgan.backends.jax.bert import Classifier
from bertgan.backends.jax.layers import Dropout, contract
from bertgan.backends.jax.loading import Stored, load, save
from bertgan.backends.jax.packing import Chunk, Packed
from bertgan.backends.jax.training import Learner, add, at_precision, clip, dropout_key
from bertgan.domain.training.minibatch import likeness
from bertgan.ports import Batch, Floats, Ints, Term, Update

_START = np.zeros((1, 1), int)
#: What the other sentences mean for a chunk: an addend to each logit, and a gradient that flows
#: into each hidden state. ``None`` without minibatch discrimination.
_Peers = tuple[Any, Any] | None


class _Minibatch(nnx.Module):
    def __init__(self, layer: Mapping[str, Floats], device: jax.Device) -> None:
        self.projection, self.weight = (
            nnx.Param(jax.device_put(layer[name], device, may_alias=False), stored_as=name)
            for name in ("projection", "weight")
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


@reports_memory
class JaxDiscriminator:
    """BERT with one logit on its pooled output: a new ``head``, or else the checkpoint's.

    Minibatch discrimination spans chunks, so it takes a pass for the states before the gradient's.
    """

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
        packed, minibatch = Packed(batch, self._learner.device), self._learner.model.minibatch
        logits, states = self._outputs(packed, [None] * len(packed.chunks))
        return logits + np.asarray(_likeness(minibatch, states)) if minibatch else logits

    def score_tokens(self, batch: Batch) -> Floats:
        packed, model = Packed(batch, self._learner.device), self._learner.model.classifier
        logits = [_score(model, chunk, None, self._precision)[0] for chunk in packed.chunks]
        return packed.collect(logits, np.indices(batch.ids.shape)[1])

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        total, logits = self._learner.zero_gradient(), []
        for number, term in enumerate(terms):
            total, found = self._add_term(total, term, dropout, number)
            logits.append(found)
            if term.clip is not None:
                total, _ = clip(total, term.clip)
        self._learner.step(total, update)
        return logits

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        packed, model = Packed(batch, self._learner.device), self._learner.model
        peers: Sequence[_Peers] = [None] * len(packed.chunks)
        if model.minibatch:
            logits, states = self._outputs(packed, peers)
            peers = _spread(packed, np.zeros_like(logits), _own_slopes(model.minibatch, states))
        options = packed.spread(candidates.astype(np.int32), sites)
        parts = zip(packed.chunks, options, peers, strict=True)
        slopes = [_sensitivity(model.classifier, *part, self._precision) for part in parts]
        return packed.collect(slopes, sites)

    def save(self, folder: Path) -> None:
        save(self._learner.model.classifier, self._config, weights.DISCRIMINATOR, folder)
        if layer := self._learner.model.minibatch:
            arrays = {"projection": layer.projection[...], "weight": layer.weight[...]}
            weights.write_minibatch(folder, jax.device_get(arrays))

    def _outputs(self, packed: Packed, keys: Sequence[Any]) -> tuple[Floats, Floats]:
        """Each sentence's own logit, and its start token's state."""
        model, parts = self._learner.model.classifier, zip(packed.chunks, keys, strict=True)
        outputs = [_score(model, chunk, key, self._precision) for chunk, key in parts]
        logits, states = (packed.collect(x, _START)[:, 0] for x in zip(*outputs, strict=True))
        return logits, states

    def _add_term(
        self, total: _Model, term: Term, dropout: int | None, number: int
    ) -> tuple[_Model, Floats]:
        packed, model, outputs = Packed(term.batch, self._learner.device), self._learner.model, []
        keys = [dropout_key(dropout, number, index) for index in range(len(packed.chunks))]
        peers: Sequence[_Peers] = [None] * len(keys)
        if term.weights is None:
            sites = np.zeros((len(term.batch.ids), 1), int)
            labels, shares = np.reshape(term.label, (-1, 1)), np.full(sites.shape, 1 / len(sites))
        else:
            sites, shares = np.indices(term.weights.shape)[1], term.weights
            labels = np.asarray(term.label)
        fields = (np.broadcast_to(x, sites.shape).astype(np.float32) for x in (labels, shares))
        targets = [packed.spread(field, sites) for field in fields]
        if model.minibatch and total.minibatch and term.weights is None:
            own, states = self._outputs(packed, keys)
            (of_layer, of_states), added = _layer_gradient(
                model.minibatch, states, own, term.label, term.loss
            )
            total.minibatch = add(total.minibatch, of_layer)
            peers = _spread(packed, added, of_states)
        for part in zip(packed.chunks, keys, peers, *targets, strict=True):
            total.classifier, logits = _add_gradient(
                total.classifier, model.classifier, *part, term.loss, self._precision
            )
            outputs.append(logits)
        found = packed.collect(outputs, sites)
        return total, found[:, 0] if term.weights is None else found


def _spread(packed: Packed, added: Any, pulls: Any) -> list[_Peers]:
    starts = np.zeros((len(added), 1), int)
    fields = (packed.spread(np.asarray(x)[:, None], starts) for x in (added, pulls))
    return list(zip(*fields, strict=True))


def _sum_over_sentences(values: Array, chunk: Chunk) -> Array:
    return values.sum(where=(chunk.positions == 0) & (chunk.sentences > 0))


def _run(
    model: Classifier, words: Array, chunk: Chunk, key: Array | None, precision: str
) -> tuple[Array, Array]:
    model, words = at_precision((model, words), precision)
    logits, states = model(words, chunk.positions, chunk.visible(), Dropout(key), chunk.parts)
    return logits[..., 0].astype(jnp.float32), states.astype(jnp.float32)


def _among(peers: _Peers, logits: Array, states: Array) -> tuple[Array, Array | float]:
    """The whole logits, and a term whose gradient is the one that flows into the states."""
    return (logits + peers[0], (states * peers[1]).sum()) if peers else (logits, 0.0)


@partial(jax.jit, static_argnames="precision")
def _score(
    model: Classifier, chunk: Chunk, key: Array | None, precision: str
) -> tuple[Array, Array]:
    return _run(model, model.encoder.words[chunk.ids], chunk, key, precision)


@partial(jax.jit, donate_argnums=0, static_argnames=("loss", "precision"))
def _add_gradient(
    total: Classifier,
    model: Classifier,
    chunk: Chunk,
    key: Array | None,
    peers: _Peers,
    labels: Array,
    shares: Array,
    loss: Any,
    precision: str,
) -> tuple[Classifier, Array]:
    def mean(model: Classifier) -> tuple[Array, Array]:
        words = model.encoder.words[chunk.ids]
        logits, pull = _among(peers, *_run(model, words, chunk, key, precision))
        return (shares * loss(logits, labels, jnp)).sum() + pull, logits

    gradient, logits = jax.grad(mean, has_aux=True)(model)
    return add(total, gradient), logits


@partial(jax.jit, static_argnames="precision")
def _sensitivity(
    model: Classifier, chunk: Chunk, candidates: Array, peers: _Peers, precision: str
) -> Array:
    def total(words: Array) -> Array:
        logits, pull = _among(peers, *_run(model, words, chunk, None, precision))
        return _sum_over_sentences(logits, chunk) + pull

    table = model.encoder.words
    return contract("bsh,bskh->bsk", jax.grad(total)(table[chunk.ids]), table[candidates])


@jax.jit
def _likeness(layer: _Minibatch, states: Array) -> Array:
    return layer(states, states)


@jax.jit
def _own_slopes(layer: _Minibatch, states: Array) -> Any:
    return jax.grad(lambda ours: layer(ours, states).sum())(states)


@partial(jax.jit, static_argnames="loss")
def _layer_gradient(
    layer: _Minibatch, states: Array, logits: Array, label: float, loss: Any
) -> Any:
    def mean(layer: _Minibatch, states: Array) -> tuple[Array, Array]:
        added = layer(states, states)
        return loss(logits + added, label, jnp).mean(), added

    return jax.grad(mean, (0, 1), has_aux=True)(layer, states)
