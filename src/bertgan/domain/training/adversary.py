"""The adversary: a discriminator that is trained at each step, and then scores the fakes."""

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
    """The discriminator's soft labels for real and fake sentences, in one step."""

    real: float
    fake: float


#: ``adversary(real, fakes, labels, step)`` returns the figures to log, and the fakes' scores.
Adversary = Callable[[Batch, Fakes, Labels, Step], tuple[dict[str, float], Verdict]]


def new_head(stream: Stream, width: int) -> Floats:
    """Return initial weights for a discriminator's output layer, from N(0, 0.02²) as in BERT."""
    return (0.02 * stream.split("head").normal(width)).astype(np.float32)


def terms(real: Batch, fake: Batch, labels: Labels) -> list[Term]:
    """Return a discriminator's loss: the sum of both batches' mean binary cross-entropies."""
    return [Term(real, cross_entropies, labels.real), Term(fake, cross_entropies, labels.fake)]


@dataclass(frozen=True)
class Learning:
    """An adversary that trains the discriminator on both batches, and then rescores the fakes."""

    discriminator: Discriminator
    update: Update
    #: A function that says which fakes could be real text, by their ids alone. The other fakes are
    #: left out of the step, each with the real sentence of its length. ``None`` keeps them all.
    fair: Callable[[Batch], Bools] | None
    loss: Callable[[Batch, Batch, Labels], list[Term]] = terms
    #: Whether the discriminator also learns to classify each sampled token, and the real token at
    #: the same site.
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
            update, dropout = step.scheduled(self.update), step.dropout("discriminator")
            found = self.discriminator.step(loss, update, dropout=dropout, then=fake)
            real_logits, fake_logits, *_, logits = found
        else:
            real_logits, fake_logits = map(self.discriminator.score, (real, fake))
            logits = fake_logits
        figures = {"giveaways": float((~fair).mean())} if self.fair else {}
        figures |= {
            "discriminator_loss": cross_entropy(real_logits, labels.real)
            + cross_entropy(fake_logits, labels.fake),
            "mean_logit_real": float(real_logits.mean()),
            "mean_logit_fake": float(fake_logits.mean()),
            "generator_loss": cross_entropy(logits, labels.real),
        }
        return figures, Verdict(logits, labels.real, self.discriminator)
