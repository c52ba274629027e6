"""The Discriminator port."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForSequenceClassification

from bertgan.backends import weights
from bertgan.backends.torch.bert import at_sites
from bertgan.backends.torch.loading import load, save, to_device
from bertgan.backends.torch.training import Optimiser, keyed_dropout, products_in
from bertgan.ports import Batch, Floats, Ints, Update


class TorchDiscriminator:
    """An encoder with one logit on its pooled output: a new ``head``, or else the checkpoint's."""

    def __init__(
        self, folder: Path, device: torch.device, head: Floats | None, precision: torch.dtype
    ) -> None:
        self._precision = precision
        self._model = load(AutoModelForSequenceClassification, folder, device, head, num_labels=1)
        self._config = weights.read_config(folder)
        self._optimiser = Optimiser(self._model)

    @torch.inference_mode()
    def score(self, batch: Batch) -> Floats:
        return self._logits(batch).cpu().numpy()

    def step(
        self,
        real: Batch,
        fake: Batch,
        labels: tuple[float, float],
        update: Update,
        *,
        dropout: int | None = None,
    ) -> tuple[Floats, Floats]:
        with keyed_dropout(self._model, dropout):
            real_logits = self._add_gradient(real, labels[0])
            self._optimiser.clip(update)
            fake_logits = self._add_gradient(fake, labels[1])
        self._optimiser.step(update)
        return real_logits, fake_logits

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        model = self._model
        ids, present = to_device(batch, model.device)
        table: Tensor = model.get_input_embeddings().weight.detach()
        words = table[ids].requires_grad_()
        [slopes] = torch.autograd.grad(self._run(present, inputs_embeds=words).sum(), words)
        slopes = at_sites(slopes, torch.tensor(sites, device=model.device).long())
        options = table[torch.tensor(candidates, device=model.device)]
        return torch.einsum("bsh,bskh->bsk", slopes, options).cpu().numpy()

    def state(self) -> dict[str, Floats]:
        return self._optimiser.state()

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._optimiser.restore(state)

    def save(self, folder: Path) -> None:
        save(self._model, self._config, weights.discriminator_config, folder)

    def _logits(self, batch: Batch) -> Tensor:
        ids, present = to_device(batch, self._model.device)
        return self._run(present, input_ids=ids)

    def _run(self, present: Tensor | None, **inputs: Tensor) -> Tensor:
        with products_in(self._precision, self._model):
            logits: Tensor = self._model(**inputs, attention_mask=present).logits[:, 0]
        return logits.float()

    def _add_gradient(self, batch: Batch, label: float) -> Floats:
        logits = self._logits(batch)
        binary_cross_entropy_with_logits(logits, torch.full_like(logits, label)).backward()
        return logits.detach().cpu().numpy()
