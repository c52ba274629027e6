"""The Discriminator port, on PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bertgan.adapters.huggingface import weights
from bertgan.backends.packing import FINE, Packed, split_key
from bertgan.backends.torch.bert import Classifier, at_sites
from bertgan.backends.torch.dropout import Dropout
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.parameters import Trainable
from bertgan.backends.torch.training import Optimiser
from bertgan.backends.torch.transfer import send, send_all
from bertgan.domain.training.minibatch import likeness
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch, Floats, Ints


@guarded
class TorchDiscriminator:
    """An encoder with one logit, and perhaps a ``minibatch`` layer. Subclasses run the encoder."""

    def __init__(
        self,
        parameters: Mapping[tuple[str, ...], nn.Parameter],
        words: Tensor,
        minibatch: Mapping[str, Floats],
    ) -> None:
        self._words, self._device = words.detach(), words.device
        self._minibatch = {
            name: nn.Parameter(send(x, self._device)) for name, x in minibatch.items()
        }
        self._optimiser = Optimiser({**parameters, **{(k,): v for k, v in self._minibatch.items()}})
        self.state, self.restore = self._optimiser.state, self._optimiser.restore

    @torch.no_grad()
    def score(self, batch: Batch) -> Floats:
        return self._logits(batch, None).cpu().numpy()

    @torch.no_grad()
    def score_tokens(self, batch: Batch) -> Floats:
        return self._token_logits(batch, None).cpu().numpy()

    def step(
        self,
        terms: Sequence[Term],
        update: Update,
        *,
        dropout: int | None = None,
        then: Batch | None = None,
    ) -> list[Floats]:
        logits = [self._backward(term, split_key(dropout, n)) for n, term in enumerate(terms)]
        self._optimiser.step(update)
        return [each.cpu().numpy() for each in logits] + ([self.score(then)] if then else [])

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        words = self._words[send(batch.ids, self._device, torch.long)].requires_grad_()
        logits = self._logits(batch, None, words, as_others=torch.detach)
        [gradient] = torch.autograd.grad(logits.sum(), words)
        gradient = at_sites(gradient, send(sites, self._device, torch.long))
        options = self._words[send(candidates, self._device, torch.long)]
        return torch.einsum("bsh,bskh->bsk", gradient, options).cpu().numpy()

    def save(self, folder: Path) -> None:
        self._save(folder)
        if self._minibatch:
            arrays = {name: each.detach().cpu().numpy() for name, each in self._minibatch.items()}
            weights.write_minibatch(folder, arrays)

    def _logits(
        self,
        batch: Batch,
        dropout: int | None,
        words: Tensor | None = None,
        as_others: Callable[[Tensor], Tensor] = torch.clone,
    ) -> Tensor:
        logits, states = self._forward(batch, dropout, words)
        if self._minibatch:
            logits = logits + likeness(self._minibatch, states, as_others(states), torch)
        return logits

    def _backward(self, term: Term, dropout: int | None) -> Tensor:
        label = send(np.asarray(term.label, np.float32), self._device)
        if term.weights is None:
            logits = self._logits(term.batch, dropout)
            term.loss(logits, label, torch).mean().backward()
        else:
            logits = self._token_logits(term.batch, dropout)
            shares = send(term.weights, self._device, torch.float32)
            (shares * term.loss(logits, label, torch)).sum().backward()
        if term.clip is not None:
            self._optimiser.clip(term.clip)
        return logits.detach()

    def _forward(
        self, batch: Batch, dropout: int | None, words: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return each sentence's logit, and its start token's last hidden state."""
        raise NotImplementedError

    def _token_logits(self, batch: Batch, dropout: int | None) -> Tensor:
        raise NotImplementedError

    def _save(self, folder: Path) -> None:
        raise NotImplementedError


class BertDiscriminator(TorchDiscriminator):
    """A model of BERT's families, with a new ``head`` or else the checkpoint's own."""

    def __init__(
        self,
        folder: Path,
        device: torch.device,
        head: Floats | None,
        minibatch: Mapping[str, Floats],
        precision: torch.dtype,
    ) -> None:
        with weights.opened(folder, "pt", head) as stored:
            self._weights, self._config = Trainable(stored.take, device, precision), stored.config
            self._model = Classifier(stored.config, self._weights)
        super().__init__(self._weights.parameters, self._model.encoder.words, minibatch)

    def _forward(
        self, batch: Batch, dropout: int | None, words: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        packed, masks = Packed(batch, FINE), Dropout(dropout)
        tokens, visible, starts = send_all(
            (packed.tokens, packed.visible, packed.starts()), self._device
        )
        if words is not None:
            sites = packed.packed(np.arange(batch.ids.size).reshape(batch.ids.shape))
            words = words.flatten(0, 1).index_select(0, send(sites, self._device))
        states = self._model.encoder(tokens, visible, None, starts, masks, words)[: len(batch.ids)]
        return self._model(states, masks)[:, 0], states

    def _token_logits(self, batch: Batch, dropout: int | None) -> Tensor:
        packed, masks = Packed(batch, FINE), Dropout(dropout)
        places = packed.unpacked(np.arange(len(packed.tokens.ids)))
        tokens, visible, places = send_all((packed.tokens, packed.visible, places), self._device)
        logits: Tensor = self._model(self._model.encoder(tokens, visible, dropout=masks), masks)
        return logits[places, 0]

    def _save(self, folder: Path) -> None:
        arrays = {name: each.cpu().numpy() for name, each in self._weights.named().items()}
        weights.write(folder, self._config, weights.DISCRIMINATOR, arrays)
