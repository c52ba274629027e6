"""The generator and the discriminator for models that transformers' own code runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from bertgan.backends.torch.discriminator import TorchDiscriminator
from bertgan.backends.torch.generator import TorchGenerator
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load, load_masked, save
from bertgan.backends.torch.log_probs import of_logits
from bertgan.backends.torch.sampler import TorchSampler
from bertgan.backends.torch.stock import StockSites, everywhere, outputs
from bertgan.backends.torch.stock_dropout import keyed_dropout
from bertgan.backends.torch.training import Optimiser
from bertgan.backends.torch.transfer import send
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch, Floats


@guarded
class StockGenerator(TorchGenerator):
    """Any masked language model. It reads only bidirectional rows."""

    def __init__(
        self, folder: Path, device: torch.device, precision: torch.dtype, training: torch.dtype
    ) -> None:
        self._model = load_masked(folder, device)
        self._precision, self._training = precision, training
        super().__init__(Optimiser(parameters_of(self._model)), device)

    def sampler(self) -> TorchSampler:
        return TorchSampler(StockSites(self._model, self._precision))

    def save(self, folder: Path) -> None:
        save(self._model, folder)

    def _forward(self, rows: Rows, top_k: int) -> tuple[Tensor, Tensor]:
        ids, sites, targets = (
            send(each, self._device, torch.long) for each in (rows.ids, rows.sites, rows.targets)
        )
        with keyed_dropout(self._model, rows.dropout):
            logits = everywhere(self._model, ids, rows.lengths, "logits", self._training)
        return of_logits(logits.flatten(0, 1).index_select(0, sites), top_k, targets)


class StockDiscriminator(TorchDiscriminator):
    """Any sequence classifier. It scores whole sentences only."""

    def __init__(
        self,
        folder: Path,
        device: torch.device,
        head: Floats | None,
        minibatch: Mapping[str, Floats],
        precision: torch.dtype,
    ) -> None:
        model = load(AutoModelForSequenceClassification, folder, device, head, num_labels=1)
        self._model, self._precision = model, precision
        super().__init__(parameters_of(model), model.get_input_embeddings().weight, minibatch)

    def _forward(
        self, batch: Batch, dropout: int | None, words: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        def logit_and_state(output: Any, rows: Tensor) -> Tensor:
            return torch.cat([output.logits.float(), output.hidden_states[-1][:, 0].float()], 1)

        x = send(batch.ids, self._device, torch.long) if words is None else words
        with keyed_dropout(self._model, dropout):
            given = self._model, x, batch.lengths, logit_and_state, self._precision
            found = outputs(*given, output_hidden_states=True)
        return found[:, 0], found[:, 1:]

    def _save(self, folder: Path) -> None:
        save(self._model, folder)


def parameters_of(model: nn.Module) -> dict[tuple[str, ...], nn.Parameter]:
    return {(name,): parameter for name, parameter in model.named_parameters()}
