"""What judges the fakes: a discriminator that learns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.training.estimators import Verdict
from bertgan.domain.training.fakes import Fakes
from bertgan.domain.training.loop import Step
from bertgan.domain.training.statistics import cross_entropies, cross_entropy
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch, Bools, Floats


class Labels(NamedTuple):
    """The soft targets of one step."""

    real: float
    fake: float


#: From a real batch and its fakes, the figures to log and the verdict on the fakes.
Adversary = Callable[[Batch, Fakes, Labels, Step], tuple[dict[str, float], Verdict]]


def new_head(stream: Stream, width: int) -> Floats:
    """Weights for a discriminator's logit, from N(0, 0.02²) as in BERT."""
    return (0.02 * stream.split("head").normal(width)).astype(np.float32)


def terms(real: Batch, fake: Batch, labels: Labels) -> list[Term]:
    """A discriminator's loss: the sum of both batches' mean binary cross-entropies."""
    return [Term(real, cross_entropies, labels.real), Term(fake, cross_entropies, labels.fake)]


@dataclass(frozen=True)
class Learning:
    """A discriminator that takes a step on both batches, and then judges the fakes again."""

    discriminator: Discriminator
    update: Update
    #: Says which fakes could be real text, by their ids alone. The others are left out of the
    #: step, each with the real sentence of its length. ``None`` leaves out none.
    fair: Callable[[Batch], Bools] | None
    loss: Callable[[Batch, Batch, Labels], list[Term]] = terms
    #: Whether it also learns to judge each token that was drawn, and the real one at its site.
    tokens: bool = False

    def __call__(
        self, real: Batch, fakes: Fakes, labels: Labels, step: Step
    ) -> tuple[dict[str, float], Verdict]:
        fake = fakes.batch
        fair = self.fair(fake) if self.fair else np.ones(len(real.ids), bool)
        if fair.any():
            kept, made = (Batch(batch.ids[fair], batch.lengths[fair]) for batch in (real, fake))
            loss = self.loss(kept, made, labels)
            if self.tokens:
                drawn = (fakes.inputs.ids == step.vocabulary.mask)[fair]
                weights = drawn / max(1, drawn.sum())
                loss += [replace(term, weights=weights) for term in terms(kept, made, labels)]
            real_logits, fake_logits, *_ = self.discriminator.step(
                loss, step.scheduled(self.update), dropout=step.dropout("discriminator")
            )
        else:
            real_logits, fake_logits = map(self.discriminator.score, (real, fake))
        logits = self.discriminator.score(fake)
        figures = {"giveaways": float((~fair).mean())} if self.fair else {}
        figures |= {
            "discriminator_loss": cross_entropy(real_logits, labels.real)
            + cross_entropy(fake_logits, labels.fake),
            "mean_logit_real": float(real_logits.mean()),
            "mean_logit_fake": float(fake_logits.mean()),
            "generator_loss": cross_entropy(logits, labels.real),
        }
        return figures, Verdict(logits, labels.real, self.discriminator)
