"""The Discriminator port."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from bertgan.adapters.huggingface import weights
from bertgan.backends.jax import tuning
from bertgan.backends.jax.bert import Classifier, Pooler
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.layers import Dropout, contract
from bertgan.backends.jax.loading import Stored, load, named, save
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.tokens import Tokens
from bertgan.backends.jax.training import Learner
from bertgan.backends.shapes import grown
from bertgan.domain.training.minibatch import likeness
from bertgan.ports import Batch, Floats, Ints, Term, Update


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


@guarded
class JaxDiscriminator:
    """BERT with one logit on its pooled output: a new ``head``, or else the checkpoint's."""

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
        logits = self._of_sentences(*self._begin(batch, learning=False), len(batch.ids))
        return np.asarray(logits)[: len(batch.ids)]

    def score_tokens(self, batch: Batch) -> Floats:
        return _by_sentence(self._of_tokens(*self._begin(batch, learning=False)), batch)

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        logits = [self._add_gradient(term, dropout, number) for number, term in enumerate(terms)]
        self._learner.step(update)
        return logits

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        (tokens, stages), count = self._begin(batch, learning=True), len(batch.ids)
        logits = self._of_sentences(tokens, stages, count, others_fixed=True)
        slopes = stages.first_slope(grown(np.ones(count, np.float32), logits.shape))
        picked, inside = tokens.at(sites)
        options = grown(candidates[inside], (len(picked), candidates.shape[2]))
        words = self._learner.model.classifier.encoder.words
        found = np.zeros(candidates.shape, np.float32)
        found[inside] = np.asarray(_along(slopes, picked, words, options))[: inside.sum()]
        return found

    def save(self, folder: Path) -> None:
        save(self._learner.model.classifier, self._config, weights.DISCRIMINATOR, folder)
        if layer := self._learner.model.minibatch:
            arrays = {"projection": layer.projection[...], "weight": layer.weight[...]}
            weights.write_minibatch(folder, jax.device_get(arrays))

    def _begin(
        self, batch: Batch, learning: bool, dropout: int | None = None, *term: int
    ) -> tuple[Tokens, Stages]:
        stages = Stages(self._precision, learning)
        return Tokens(batch, self._learner.model.classifier.encoder, stages, dropout, *term), stages

    def _of_tokens(self, tokens: Tokens, stages: Stages) -> Array:
        pooler, states = self._learner.model.classifier.pooler, tokens.states()
        logits: Array = stages(_logits, pooler, states, *map(tokens.dropout, pooler.rates))
        return logits

    def _of_sentences(
        self, tokens: Tokens, stages: Stages, count: int, others_fixed: bool = False
    ) -> Array:
        """Their logits, and then some padding."""
        model, (starts, _) = self._learner.model, tokens.at(np.zeros((count, 1), int))
        pooler, states = model.classifier.pooler, tokens.states(starts)
        drops = [tokens.dropout(rate, starts) for rate in pooler.rates]
        if not model.minibatch:
            return cast(Array, stages(_logits, pooler, states, *drops))
        both = pooler, model.minibatch
        return cast(Array, stages(_among, both, states, *drops, count=count, fixed=others_fixed))

    def _add_gradient(self, term: Term, dropout: int | None, number: int) -> Floats:
        (tokens, stages), count = (
            self._begin(term.batch, True, dropout, number),
            len(term.batch.ids),
        )
        if term.weights is None:
            logits = self._of_sentences(tokens, stages, count)
            given = [
                grown(np.broadcast_to(x, count), logits.shape) for x in (term.label, 1 / count)
            ]
        else:
            logits = self._of_tokens(tokens, stages)
            fields = np.broadcast_arrays(term.label, term.weights)
            given = list(map(tokens.of, fields))
        labels, shares = (x.astype(np.float32) for x in given)
        stages.learn(_slopes(logits, labels, shares, term.loss), self._learner.gradient)
        if term.clip is not None:
            self._learner.clip(term.clip)
        return (
            np.asarray(logits)[:count] if term.weights is None else _by_sentence(logits, term.batch)
        )


def _by_sentence(logits: Array, batch: Batch) -> Floats:
    """``[tokens]`` to ``[sentences, width]``."""
    found = np.zeros(batch.ids.shape, np.float32)
    present = np.arange(batch.ids.shape[1]) < batch.lengths[:, None]
    found[present] = np.asarray(logits)[: present.sum()]
    return found


def _logits(pooler: Pooler, states: Array, *drops: Dropout) -> Array:
    return pooler(states, *drops)[:, 0].astype(jnp.float32)


def _among(
    layers: tuple[Pooler, _Minibatch], states: Array, *drops: Dropout, count: int, fixed: bool
) -> Array:
    (pooler, minibatch), own = layers, states[:count].astype(jnp.float32)
    added = minibatch(own, jax.lax.stop_gradient(own) if fixed else own)
    return _logits(pooler, states, *drops).at[:count].add(added)


@partial(tuning.jit, static_argnames="loss")
def _slopes(logits: Array, labels: Array, shares: Array, loss: Any) -> Any:
    return jax.grad(lambda logits: (shares * loss(logits, labels, jnp)).sum())(logits)


@tuning.jit
def _along(slopes: Array, tokens: Array, words: Any, candidates: Array) -> Array:
    return contract("sh,skh->sk", slopes[tokens], words[candidates])
