"""The masked-LM objective: restore real sentences, with no adversary."""

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.training.fakes import inner_sites, mask_at_random
from bertgan.domain.training.loop import Gradients, Step
from bertgan.ports import Batch, Bools, Floats, Generator


class Mlm:
    """The loss is the mean over sentences of each one's mean −log p at its masked sites."""

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        masks = step.stream.split(f"masks/{step.number}")
        loss, gradients = masked_loss(generator, real, step.vocabulary.mask, masks, step.dropout())
        return {"mlm_loss": loss}, gradients


def masked_loss(
    generator: Generator, real: Batch, mask: int, stream: Stream, dropout: int | None = None
) -> tuple[float, Gradients]:
    """The loss under masks drawn from ``stream``, and its gradient."""
    inputs, answers = mask_at_random(real, mask, stream), real.ids[:, 1:-1, None]
    proposal = generator.propose(inputs, inner_sites(real), 0, include=answers, dropout=dropout)
    gradient = _slopes((inputs.ids != real.ids)[:, 1:-1])
    return float((gradient * proposal.log_probs).sum()), [(proposal.handle, gradient)]


def _slopes(masked: Bools) -> Floats:
    """Every sentence counts alike, whatever share of it is masked.

    >>> _slopes(np.array([[True, False], [True, True]]))[..., 0].tolist()
    [[-0.5, 0.0], [-0.25, -0.25]]
    """
    weights: Floats = np.where(masked, -1, 0) / np.maximum(1, masked.sum(1, keepdims=True))
    return weights[..., None] / len(masked)
