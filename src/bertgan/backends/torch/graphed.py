"""BERT's generator and discriminator on a GPU, where a training step is one CUDA graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bertgan.backends import passes
from bertgan.backends.packing import BUCKETS, Packed, split_key
from bertgan.backends.passes import DiscriminatorPass, GeneratorPass
from bertgan.backends.torch.discriminator import BertDiscriminator
from bertgan.backends.torch.dropout import Dropout
from bertgan.backends.torch.generator import BertGenerator, read_later
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.log_probs import log_probs
from bertgan.backends.torch.training import clipped
from bertgan.domain.training.minibatch import likeness
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import LogProbs, Pending, Update
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch, Floats


@guarded
class GraphedGenerator(BertGenerator):
    """No forward pass is kept between graphs. It is repeated with the same dropout masks."""

    def __init__(
        self,
        folder: Path,
        device: torch.device,
        precision: torch.dtype,
        training: torch.dtype,
        memory: int,
    ) -> None:
        super().__init__(folder, device, precision, training)
        self._memory = memory

    def log_probs(self, rows: Rows, top_k: int = 0, keep: bool = False) -> LogProbs:
        parts, graphs = self._passes(rows), self._optimiser.graphs
        with torch.no_grad():
            found = [graphs(self._read, (inputs,), top_k=top_k) for _, inputs in parts]
        kept = (
            [x[: len(part.sites)] for x in each]
            for (part, _), each in zip(parts, found, strict=True)
        )
        return LogProbs(*(torch.cat(each).cpu().numpy() for each in zip(*kept, strict=True)))

    def learn(self, batches: Sequence[Rows], update: Update) -> Pending:
        inputs = tuple(tuple(each for _, each in self._passes(rows)) for rows in batches)
        return read_later(self._optimiser.whole_step(self._step, inputs, update))

    def _passes(self, rows: Rows) -> list[tuple[Rows, GeneratorPass]]:
        return passes.generator_passes(rows, len(self._model.encoder.layers), self._memory)

    def _read(self, inputs: GeneratorPass, top_k: int) -> tuple[Tensor, Tensor]:
        return log_probs(self._model, *inputs[:3], top_k, Dropout(inputs.keys))

    def _step(
        self, batches: Sequence[Sequence[GeneratorPass]], rates: Tensor, update: Update
    ) -> Tensor:
        gradients, losses = list[Tensor](), []
        for parts in batches:
            total = rates.new_zeros(())
            for inputs in parts:
                loss = -(self._read(inputs, 0)[1] * inputs.weights).sum()
                gradients, total = self._optimiser.added(gradients, loss), total + loss.detach()
            losses.append(total)
        return torch.stack([*losses, self._optimiser.applied(gradients, rates, update)])


@guarded
class GraphedDiscriminator(BertDiscriminator):
    def score(self, batch: Batch) -> Floats:
        inputs, unpadded = self._pass(passes.unlabelled(batch), None)
        with torch.no_grad():
            logits = self._optimiser.graphs(self._read, (inputs,), count=self._count(batch))
        found: Floats = unpadded(logits.cpu().numpy())
        return found

    def step(
        self,
        terms: Sequence[Term],
        update: Update,
        *,
        dropout: int | None = None,
        then: Batch | None = None,
    ) -> list[Floats]:
        keys = [split_key(dropout, number) for number in range(len(terms))]
        scored = [(passes.unlabelled(then), None)] if then else []
        every = [*zip(terms, keys, strict=True), *scored]
        inputs, unpadding = zip(*(self._pass(*each) for each in every), strict=True)
        counts = tuple(self._count(term.batch) for term, _ in every)
        losses = tuple((term.loss, term.clip) for term in terms)
        found = self._optimiser.whole_step(self._step, inputs, update, losses=losses, counts=counts)
        return [unpadded(x.cpu().numpy()) for unpadded, x in zip(unpadding, found, strict=True)]

    def _pass(self, term: Term, dropout: int | None) -> tuple[DiscriminatorPass, Any]:
        keys = passes.dropout_keys(dropout, len(self._model.encoder.layers))
        return passes.discriminator_pass(term, Packed(term.batch, BUCKETS), keys)

    def _count(self, batch: Batch) -> int:
        """Return the number of sentences that the minibatch layer compares, if there is one."""
        return len(batch.ids) if self._minibatch else 0

    def _read(self, inputs: DiscriminatorPass, count: int) -> Tensor:
        masks = Dropout(inputs.keys)
        states = self._model.encoder(inputs.tokens, inputs.visible, None, inputs.starts, masks)
        logits: Tensor = self._model(states, masks)[:, 0]
        if not count or inputs.starts is None:
            return logits
        added = likeness(self._minibatch, states[:count], states[:count], torch)
        return logits + torch.nn.functional.pad(added, (0, len(logits) - count))

    def _step(
        self,
        every: Sequence[DiscriminatorPass],
        rates: Tensor,
        update: Update,
        losses: Sequence[Any],
        counts: Sequence[int],
    ) -> tuple[Tensor, ...]:
        gradients, found = list[Tensor](), []
        for inputs, (loss, clip), count in zip(every, losses, counts, strict=False):
            logits = self._read(inputs, count)
            total = (inputs.weights * loss(logits, inputs.labels, torch)).sum()
            gradients = self._optimiser.added(gradients, total)
            if clip is not None:
                clipped(gradients, clip)
            found.append(logits.detach())
        self._optimiser.applied(gradients, rates, update)
        with torch.no_grad():
            return *found, *map(self._read, every[len(losses) :], counts[len(losses) :])
