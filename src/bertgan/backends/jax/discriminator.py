"""The Discriminator port, on JAX."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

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
from bertgan.backends.packing import Packed, Sizes, split_key
from bertgan.backends.passes import DiscriminatorPass, discriminator_pass, dropout_keys, unlabelled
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


@guarded
class JaxDiscriminator:
    """BERT with one logit on its pooled output, whose weights are ``head`` or the checkpoint's."""

    #: How batches are padded, if not as suits the model and the device.
    sizes: Sizes | None = None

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
        return self._score(unlabelled(batch))

    def score_tokens(self, batch: Batch) -> Floats:
        return self._score(replace(unlabelled(batch), weights=np.zeros(batch.ids.shape)))

    def step(
        self,
        terms: Sequence[Term],
        update: Update,
        *,
        dropout: int | None = None,
        then: Batch | None = None,
    ) -> list[Floats]:
        logits = [self._backward(term, split_key(dropout, n)) for n, term in enumerate(terms)]
        self._learner.step(update)
        return logits + ([self.score(then)] if then else [])

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        model, stages = self._learner.model, Stages(self._precision, learning=True)
        packed, (rows, inside) = self._packed(batch), at_sites(batch, sites, candidates)
        inputs, _ = discriminator_pass(unlabelled(batch), packed, None)
        logits_of(model, inputs, stages, self._count(batch), others_fixed=True)
        gradient = stages.words_gradient(np.sign(inputs.weights))
        read, words = packed.readout(rows), model.classifier.encoder.words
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

    def _packed(self, batch: Batch) -> Packed:
        return packed_for(self._learner.model.classifier.encoder, batch, sizes=self.sizes)

    def _keys(self, dropout: int | None) -> Any:
        return dropout_keys(dropout, len(self._learner.model.classifier.encoder.feeds))

    def _count(self, batch: Batch) -> int:
        """Return the number of sentences that the minibatch layer compares, if there is one."""
        return len(batch.ids) if self._learner.model.minibatch else 0

    def _score(self, term: Term) -> Floats:
        inputs, unpadded = discriminator_pass(term, self._packed(term.batch), None)
        stages, count = Stages(self._precision, learning=False), self._count(term.batch)
        return unpadded(np.asarray(logits_of(self._learner.model, inputs, stages, count)))

    def _backward(self, term: Term, dropout: int | None) -> Floats:
        inputs, unpadded = discriminator_pass(term, self._packed(term.batch), self._keys(dropout))
        stages = Stages(self._precision, learning=True)
        logits = logits_of(self._learner.model, inputs, stages, self._count(term.batch))
        by_logits = _by_logits(logits, inputs.labels, inputs.weights, term.loss)
        stages.learn(by_logits, self._learner.gradient)
        if term.clip is not None:
            self._learner.clip(term.clip)
        return unpadded(np.asarray(logits))


def logits_of(
    model: _Model, inputs: DiscriminatorPass, run: Any, count: int, others_fixed: bool = False
) -> Array:
    """Return the padded logits. The minibatch layer, if any, compares ``count`` sentences."""
    encoder, pooler, dropouts = (
        model.classifier.encoder,
        model.classifier.pooler,
        Dropouts(inputs.keys),
    )
    states = encoder(inputs.tokens, inputs.visible, None, inputs.starts, dropouts=dropouts, run=run)
    given = states, *map(dropouts, pooler.rates)
    if not count or inputs.starts is None:
        return jnp.asarray(run(_logits, pooler, *given))
    return jnp.asarray(
        run(_among, (pooler, model.minibatch), *given, count=count, fixed=others_fixed)
    )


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
