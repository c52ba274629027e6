"""What judges the fakes: a discriminator that learns, or a constant as a control."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.training.estimators import Verdict
from bertgan.domain.training.fakes import Fakes
from bertgan.domain.training.loop import Step
from bertgan.domain.training.statistics import cross_entropies, cross_entropy
from bertgan.ports import Batch, Bools, Discriminator, Floats, Term, Update

# About the discriminator's mean logit on fakes in Longwill's trials, from the thirtieth step on.
_BLIND_LOGIT = -3.0
# The share of fakes that are left out is averaged over this many steps, before any warning.
_WINDOW = 5


class Labels(NamedTuple):
    """The soft targets of one step."""

    real: float
    fake: float


#: From a real batch and its fakes, the figures to log and the verdict on the fakes.
Adversary = Callable[[Batch, Fakes, Labels, Step], tuple[dict[str, float], Verdict]]


def blind(
    real: Batch, fakes: Fakes, labels: Labels, step: Step
) -> tuple[dict[str, float], Verdict]:
    """A control that gives every fake the same logit."""
    return {}, Verdict(np.full(len(real.ids), _BLIND_LOGIT), labels.real, None)


def new_head(stream: Stream, width: int) -> Floats:
    """Weights for a discriminator's logit, from N(0, 0.02²) as in BERT."""
    return (0.02 * stream.split("head").normal(width)).astype(np.float32)


def terms(real: Batch, fake: Batch, labels: Labels, real_clip: float | None = None) -> list[Term]:
    """A discriminator's loss: the sum of both batches' mean binary cross-entropies.

    With ``real_clip`` the step follows ``clip(clip(g_real) + g_fake)``, as Longwill's did. When
    fakes are hard to spot, that teaches a discriminator to call everything fake.
    """
    return [
        Term(real, cross_entropies, labels.real, real_clip),
        Term(fake, cross_entropies, labels.fake),
    ]


@dataclass
class Giveaways:
    """Hears what share of each step's fakes is left out, and warns once if most are."""

    warn: Callable[[str], None]
    _shares: list[float] = field(default_factory=list, init=False)
    _warned: bool = field(default=False, init=False)

    def __call__(self, share: float, step: Step) -> None:
        self._shares = [*self._shares, share][-_WINDOW:]
        mean = float(np.mean(self._shares))
        if mean > 0.5 and len(self._shares) >= min(_WINDOW, step.total) and not self._warned:
            self._warned = True
            self.warn(
                f"The discriminator has little to train on: around step {step.number}, {mean:.0%} "
                "of the fakes were left out, because no real sentence would be split into such "
                "tokens. Set data.whole_words to false, and training.fakes to refill or sweep."
            )


@dataclass(frozen=True)
class Learning:
    """A discriminator that takes a step on both batches, and then judges the fakes again."""

    discriminator: Discriminator
    update: Update
    #: The norm to which the real batch's gradient is clipped before the fakes' is added, if any.
    real_clip: float | None
    #: Says which fakes could be real text, by their ids alone. The others are left out of the
    #: step, each with the real sentence of its length. ``None`` leaves out none.
    fair: Callable[[Batch], Bools] | None
    giveaways: Giveaways | None = None
    #: Whether it also learns to judge each token that was drawn, and the real one at its site.
    tokens: bool = False

    def __call__(
        self, real: Batch, fakes: Fakes, labels: Labels, step: Step
    ) -> tuple[dict[str, float], Verdict]:
        fake = fakes.batch
        fair = self.fair(fake) if self.fair else np.ones(len(real.ids), bool)
        if self.giveaways:
            self.giveaways(float((~fair).mean()), step)
        if fair.any():
            kept = [Batch(batch.ids[fair], batch.lengths[fair]) for batch in (real, fake)]
            loss = terms(kept[0], kept[1], labels, self.real_clip)
            if self.tokens:
                drawn = (fakes.inputs.ids == step.vocabulary.mask)[fair]
                weights = drawn / max(1, drawn.sum())
                loss += [replace(term, clip=None, weights=weights) for term in loss]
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
