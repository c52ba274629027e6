"""The Generator port."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import jax
import numpy as np

from bertgan.adapters.huggingface import weights
from bertgan.backends.jax.answer_loss import answer_loss
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import load, save
from bertgan.backends.jax.proposing import Handle, propose
from bertgan.backends.jax.sampler import JaxSampler
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.training import Learner
from bertgan.ports import Batch, Floats, Ints, Pairs, Proposal, Update


@guarded
class JaxGenerator:
    """BERT with its masked-LM head."""

    def __init__(self, folder: Path, device: jax.Device, precision: str, training: str) -> None:
        self._learner = Learner(load(MaskedLM, folder, device), device)
        self.state, self.restore = self._learner.state, self._learner.restore
        self._config = weights.read_config(folder)
        self._precision, self._training = precision, training

    def propose(
        self,
        batch: Batch,
        sites: Ints,
        top_k: int,
        *,
        include: Ints | None = None,
        dropout: int | None = None,
    ) -> Proposal:
        stages = Stages(self._training, learning=True)
        return propose(self._learner.model, stages, batch, sites, top_k, include, dropout)

    def learn(
        self, batch: Batch, tokens: Ints, weights: Floats, *, dropout: int | None = None
    ) -> float:
        width = batch.ids.shape[1]
        sites = np.where(weights != 0, np.arange(width), width)  # the others count as padding
        found = self.propose(batch, sites, 0, include=tokens[..., None], dropout=dropout)
        cast(Handle, found.handle).learn(-weights[..., None], self._learner.gradient)
        return -float((weights * found.log_probs[..., 0]).sum())

    def learn_answers(self, pairs: Pairs, *, dropout: int | None = None) -> float:
        stages = Stages(self._training, learning=True)
        loss = answer_loss(self._learner.model, stages, pairs, dropout)
        stages.learn(np.float32(1), self._learner.gradient)
        return float(loss)

    def answer_loss(self, pairs: Pairs) -> float:
        stages = Stages(self._training, learning=False)
        return float(answer_loss(self._learner.model, stages, pairs, None))

    def step(self, gradients: Sequence[tuple[object, Floats]], update: Update) -> float:
        for handle in {id(handle): handle for handle, _ in gradients}.values():
            slopes = np.sum([each for its, each in gradients if its is handle], 0)
            cast(Handle, handle).learn(slopes, self._learner.gradient)
        return self._learner.step(update)

    def sampler(self) -> JaxSampler:
        learner = self._learner
        return JaxSampler(lambda: learner.model, learner.device, self._precision)

    def save(self, folder: Path) -> None:
        save(self._learner.model, self._config, weights.GENERATOR, folder)
