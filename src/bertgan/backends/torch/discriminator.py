"""The Discriminator port."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout as dropped
from transformers import AutoModelForSequenceClassification

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.backends.torch.bert import at_sites
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load, save
from bertgan.backends.torch.packed import last_states, token_types
from bertgan.backends.torch.stock import outputs
from bertgan.backends.torch.training import Optimiser, keyed_dropout, products_in
from bertgan.backends.torch.transfer import send
from bertgan.domain.training.minibatch import likeness
from bertgan.ports import Batch, Floats, Ints, Term, Update


@guarded
class TorchDiscriminator:
    """An encoder with one logit on its pooled output: a new ``head``, or else the checkpoint's."""

    def __init__(
        self,
        folder: Path,
        device: torch.device,
        head: Floats | None,
        minibatch: Mapping[str, Floats] | None,
        precision: torch.dtype,
    ) -> None:
        self._precision, self._device = precision, device
        self._model = load(AutoModelForSequenceClassification, folder, device, head, num_labels=1)
        self._config = weights.read_config(folder)
        layer = weights.read_minibatch(folder) if head is None else minibatch or {}
        self._minibatch = {
            name: torch.nn.Parameter(torch.tensor(array, device=device))
            for name, array in layer.items()
        }
        self._optimiser = Optimiser(self._model, self._minibatch)
        self.state, self.restore = self._optimiser.state, self._optimiser.restore

    @torch.inference_mode()
    def score(self, batch: Batch) -> Floats:
        return self._logits(batch).cpu().numpy()

    @torch.inference_mode()
    def score_tokens(self, batch: Batch) -> Floats:
        return self._token_logits(batch).cpu().numpy()

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        with keyed_dropout(self._model, dropout):
            logits = [self._add_gradient(term) for term in terms]
        self._optimiser.step(update)
        return [each.cpu().numpy() for each in logits]

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        model = self._model
        ids = send(batch.ids, model.device, torch.long)
        table: Tensor = model.get_input_embeddings().weight.detach()
        words = table[ids].requires_grad_()
        logits = self._run(batch, torch.detach, inputs_embeds=words)
        [slopes] = torch.autograd.grad(logits.sum(), words)
        slopes = at_sites(slopes, torch.tensor(sites, device=model.device).long())
        options = table[torch.tensor(candidates, device=model.device)]
        return torch.einsum("bsh,bskh->bsk", slopes, options).cpu().numpy()

    def save(self, folder: Path) -> None:
        save(self._model, self._config, weights.DISCRIMINATOR, folder)
        if self._minibatch:
            arrays = {name: each.detach().cpu().numpy() for name, each in self._minibatch.items()}
            weights.write_minibatch(folder, arrays)

    def _logits(self, batch: Batch) -> Tensor:
        return self._run(batch, torch.clone, input_ids=send(batch.ids, self._device, torch.long))

    def _token_logits(self, batch: Batch) -> Tensor:
        ids = send(batch.ids, self._device, torch.long)
        with products_in(self._precision, self._model):
            return self._head(last_states(self._model, batch.lengths, input_ids=ids))

    def _head(self, x: Tensor) -> Tensor:
        """The logit of each hidden state."""
        model, family = self._model, FAMILIES[self._config["model_type"]]
        settings, part = family.settings(self._config), model.get_submodule
        x = part(family.pooler)(dropped(x, settings["pooler_dropout"], model.training))
        x = getattr(torch, family.pooler_activation)(x)
        logits: Tensor = part(family.logit)(
            dropped(x, settings["classifier_dropout"], model.training)
        )
        return logits[..., 0].float()

    def _run(self, batch: Batch, as_others: Callable[[Tensor], Tensor], **inputs: Tensor) -> Tensor:
        model, layer = self._model, self._minibatch
        if family_of(self._config):
            inputs |= token_types(model, batch.parts)
            with products_in(self._precision, model):
                starts = batch.ids.shape[1] * np.arange(len(batch.ids))
                states = last_states(model, batch.lengths, None, starts, **inputs)
                logits = self._head(states)
        else:
            [x], how = inputs.values(), {"output_hidden_states": True}
            found = outputs(model, x, batch.lengths, _logit_and_state, self._precision, **how)
            logits, states = found[:, 0], found[:, 1:]
        if layer:
            logits = logits + likeness(layer, states.float(), as_others(states.float()), torch)
        return logits

    def _add_gradient(self, term: Term) -> Tensor:
        if term.weights is None:
            logits = self._logits(term.batch)
            label: Any = term.label
            if isinstance(label, np.ndarray):
                label = send(label, logits.device, torch.float32)
            term.loss(logits, label, torch).mean().backward()
        else:
            logits = self._token_logits(term.batch)
            labels, shares = (
                send(np.asarray(x), logits.device, torch.float32)
                for x in (term.label, term.weights)
            )
            (shares * term.loss(logits, labels, torch)).sum().backward()
        if term.clip is not None:
            self._optimiser.clip(term.clip)
        return logits.detach()


def _logit_and_state(output: Any, rows: Tensor) -> Tensor:
    return torch.cat([output.logits.float(), output.hidden_states[-1][:, 0].float()], 1)
