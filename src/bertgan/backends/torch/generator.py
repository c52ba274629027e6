"""The Generator port."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertgan.adapters.huggingface import weights
from bertgan.backends.packing import FINE, Packed, pieces
from bertgan.backends.torch import graphs
from bertgan.backends.torch.bert import MaskedLM
from bertgan.backends.torch.dropout import Dropout
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.log_probs import log_probs
from bertgan.backends.torch.parameters import Frozen, Trainable, Weights
from bertgan.backends.torch.sampler import TorchSampler, following
from bertgan.backends.torch.training import Optimiser
from bertgan.backends.torch.transfer import send, send_all
from bertgan.ports.generator import Learnt, LogProbs, Pending, Update
from bertgan.ports.rows import Rows


@guarded
class TorchGenerator:
    """The two operations of training, for any model that can give log-probabilities."""

    def __init__(self, optimiser: Optimiser, device: torch.device) -> None:
        self._optimiser, self._device = optimiser, device
        self.state, self.restore = optimiser.state, optimiser.restore

    def log_probs(self, rows: Rows, top_k: int = 0, keep: bool = False) -> LogProbs:
        with torch.set_grad_enabled(keep):
            found = [self._forward(part, top_k) for part in pieces(rows)]
            candidates, values = map(torch.cat, zip(*found, strict=True))
        arrays = candidates.cpu().numpy(), values.detach().cpu().numpy()
        return LogProbs(*arrays, values if keep else None)

    def learn(self, batches: Sequence[Rows], update: Update) -> Learnt | Pending:
        losses = [torch.stack(list(map(self._backward, pieces(rows)))).sum() for rows in batches]
        pending = read_later(torch.stack([*losses, self._optimiser.step(update)]))
        return pending if graphs.serves(self._device) else Learnt(*pending)

    def _backward(self, rows: Rows) -> Tensor:
        values: Tensor = self._forward(rows, 0)[1] if rows.kept is None else rows.kept
        loss = -(values * send(rows.weights.astype(np.float32), self._device)).sum()
        loss.backward()
        return loss.detach()

    def _forward(self, rows: Rows, top_k: int) -> tuple[Tensor, Tensor]:
        """Return the candidates and their log-probabilities, as ``[sites, candidates]``."""
        raise NotImplementedError


@guarded
class BertGenerator(TorchGenerator):
    """A masked language model of BERT's families."""

    def __init__(
        self, folder: Path, device: torch.device, precision: torch.dtype, training: torch.dtype
    ) -> None:
        with weights.opened(folder, "pt") as stored:
            self._weights = Trainable(stored.take, device, training)
            self._model = masked_lm(stored, self._weights)
        self._config, self._precision = stored.config, precision
        super().__init__(Optimiser(self._weights.parameters), device)

    def sampler(self) -> TorchSampler:
        def copy() -> MaskedLM:
            named, model = self._weights.named(), self._model
            frozen = Frozen(lambda name, *_, **__: named[name], self._device, self._precision)
            return MaskedLM(self._config, frozen, tied=model.table is model.encoder.words)

        return following(copy, lambda: self._optimiser.version)

    def save(self, folder: Path) -> None:
        arrays = {name: each.cpu().numpy() for name, each in self._weights.named().items()}
        weights.write(folder, self._config, weights.GENERATOR, arrays)

    def _forward(self, rows: Rows, top_k: int) -> tuple[Tensor, Tensor]:
        packed = Packed(rows, FINE)
        tokens, visible, read = send_all(
            (packed.tokens, packed.visible, packed.readout(rows)), self._device
        )
        candidates, values = log_probs(
            self._model, tokens, visible, read, top_k, Dropout(rows.dropout)
        )
        return candidates[: len(rows.sites)], values[: len(rows.sites)]


def read_later(figures: Tensor) -> Pending:
    """Return a step's figures, which are its losses and then its gradient's norm."""

    def read() -> Learnt:
        *losses, norm = figures.tolist()
        return Learnt(losses, norm)

    return Pending(read)


def masked_lm(stored: weights.Stored, held: Weights) -> MaskedLM:
    return MaskedLM(stored.config, held, stored.decoder_is_tied())
