"""The masked-LM objective: restore real sentences, with no adversary."""

from dataclasses import dataclass

import numpy as np

from bertgan.domain.text.batching import pieces
from bertgan.domain.training.fakes import mask_at_random
from bertgan.domain.training.loop import Gradients, Step
from bertgan.ports import Batch, Bools, Floats, Generator


@dataclass(frozen=True)
class Mlm:
    """The loss is the mean over sentences of each one's mean −log p at its masked sites."""

    #: A factor on the gradient. The loss is logged without it.
    weight: float = 1.0

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        masks = step.stream.split(f"masks/{step.number}")
        inputs = mask_at_random(real, step.vocabulary.mask, masks)
        weights = self.weight * _weights(inputs.ids != real.ids)
        loss = 0.0
        for number, at in enumerate(pieces(real)):
            dropout = step.dropout(f"generator/{number}" if number else "generator")
            part = Batch(inputs.ids[at], inputs.lengths[at[0]])
            loss += generator.learn(part, real.ids[at], weights[at], dropout=dropout)
        return {"mlm_loss": loss / self.weight}, []


def _weights(masked: Bools) -> Floats:
    """Every sentence counts alike, whatever share of it is masked.

    >>> _weights(np.array([[True, False], [True, True]])).tolist()
    [[0.5, 0.0], [0.25, 0.25]]
    """
    weights: Floats = masked / np.maximum(1, masked.sum(1, keepdims=True)) / len(masked)
    return weights
