"""The masked-LM objective: restore real sentences, with no adversary."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.rows import bidirectional
from bertgan.domain.training.fakes import mask_at_random
from bertgan.domain.training.loop import Loss, Step
from bertgan.ports import Generator
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch


@dataclass(frozen=True)
class Mlm:
    """An objective whose loss is the mean over sentences of the mean −log p at masked sites."""

    #: A factor on the gradient. The loss is logged without it.
    weight: float = 1.0

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        rows = masked(real, step.vocabulary.mask, step.stream.split(f"masks/{step.number}"))
        rows = replace(rows, weights=rows.weights / len(real.ids), dropout=step.dropout())
        return {}, [Loss(rows, "mlm_loss", self.weight)]


def masked(real: Batch, mask: int, stream: Stream) -> Rows:
    """Mask a random share of each sentence. The weights of each sentence's masks sum to 1."""
    inputs = mask_at_random(real, mask, stream)
    hidden = inputs.ids != real.ids
    return bidirectional(inputs, real.ids, hidden / np.maximum(1, hidden.sum(1, keepdims=True)))
