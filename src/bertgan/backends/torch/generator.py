"""The Generator port."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.answer_loss import answer_loss
from bertgan.backends.torch.bert import head_layers, site_model
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load_masked, save
from bertgan.backends.torch.packed import last_states
from bertgan.backends.torch.sampler import TorchSampler, following
from bertgan.backends.torch.step import read_candidates
from bertgan.backends.torch.stock import StockSites, everywhere
from bertgan.backends.torch.training import Optimiser, keyed_dropout, products_in
from bertgan.backends.torch.transfer import send
from bertgan.ports import Batch, Floats, Ints, Pairs, Proposal, Update


@guarded
class TorchGenerator:
    """A masked language model. A handle is the log-probabilities' tensor, with its graph."""

    def __init__(
        self, folder: Path, device: torch.device, precision: torch.dtype, training: torch.dtype
    ) -> None:
        self._model = load_masked(folder, device)
        self._config = weights.read_config(folder)
        self._precision, self._training = precision, training
        self._optimiser = Optimiser(self._model)
        self.state, self.restore = self._optimiser.state, self._optimiser.restore

    def propose(
        self,
        batch: Batch,
        sites: Ints,
        top_k: int,
        *,
        include: Ints | None = None,
        dropout: int | None = None,
    ) -> Proposal:
        model = self._model
        with keyed_dropout(model, dropout):
            wanted = batch.ids.shape[1] * np.arange(len(sites))[:, None] + sites
            logits = self._logits(batch, wanted.ravel()).unflatten(0, sites.shape)
        extra = None if include is None else send(include, model.device, torch.long)
        candidates, log_probs = read_candidates(logits, top_k, extra)
        return Proposal(candidates.cpu().numpy(), log_probs.detach().cpu().numpy(), log_probs)

    def learn(
        self, batch: Batch, tokens: Ints, weights: Floats, *, dropout: int | None = None
    ) -> float:
        model, wanted = self._model, np.flatnonzero(weights)
        with keyed_dropout(model, dropout):
            logits = self._logits(batch, wanted)
        answers = send(tokens.flat[wanted], model.device, torch.long)
        losses = cross_entropy(logits, answers, reduction="none")
        loss = (losses * send(weights.flat[wanted], model.device, torch.float32)).sum()
        loss.backward()
        return float(loss.detach())

    def learn_answers(self, pairs: Pairs, *, dropout: int | None = None) -> float:
        with keyed_dropout(self._model, dropout):
            loss = answer_loss(self._model, pairs, self._training)
        loss.backward()
        return float(loss.detach())

    @torch.no_grad()
    def answer_loss(self, pairs: Pairs) -> float:
        return float(answer_loss(self._model, pairs, self._training))

    def step(self, gradients: Sequence[tuple[object, Floats]], update: Update) -> float:
        if gradients:
            torch.autograd.backward(
                [cast(Tensor, handle) for handle, _ in gradients],
                [send(g, self._model.device, torch.float32) for _, g in gradients],
            )
        return self._optimiser.step(update)

    def sampler(self) -> TorchSampler:
        if not family_of(self._config):
            return TorchSampler(StockSites(self._model, self._precision))
        copy = partial(site_model, self._model, self._precision)
        return following(copy, lambda: self._optimiser.version)

    def save(self, folder: Path) -> None:
        save(self._model, self._config, weights.GENERATOR, folder)

    def _logits(self, batch: Batch, wanted: Ints) -> Tensor:
        """In float32, at some flat indices of ``[sentences, width]``."""
        model, ids = self._model, send(batch.ids, self._model.device, torch.long)
        if not (family := family_of(self._config)):
            logits = everywhere(model, ids, batch.lengths, "logits", self._training)
            return logits.flatten(0, 1).index_select(0, send(wanted, model.device, torch.long))
        with products_in(self._training, model):
            x = last_states(model, batch.lengths, wanted=wanted, input_ids=ids).float()
        for layer in head_layers(model, family):
            x = layer(x)
        return x
