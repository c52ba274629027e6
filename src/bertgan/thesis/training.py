"""How the thesis trained, where that is not the usual way."""

import math
from dataclasses import replace

import numpy as np

from bertgan.domain.layout import TEXT, in_text
from bertgan.domain.text.batching import pad, unpadded
from bertgan.domain.training.adversary import Adversary, Labels, terms
from bertgan.domain.training.estimators import Verdict, through_softmax
from bertgan.domain.training.fakes import Fakes
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.ports.discriminator import Term
from bertgan.ports.generator import Update
from bertgan.ports.text import Batch, Floats, Tokenizer

# About the discriminator's mean logit on fakes in Longwill's trials, from the thirtieth step on.
_BLIND_LOGIT = -3.0


def estimator(fakes: Fakes, verdict: Verdict) -> Floats:
    """Longwill's (2020) update, which skips the discriminator in the backward pass.

    A sentence's logit is given the gradient of the sum of its token ids, each id being
    ``Σ_k soft_k · id_k``::

        ∂loss/∂θ = Σ_b (σ(D_b) − label) / B · ∂(Σ_sites id) / ∂θ

    The first factor is nearly always negative, so the update raises token ids whatever the
    discriminator has learnt.
    """
    return through_softmax(fakes, verdict, fakes.proposal.candidates)


def blind(
    real: Batch, fakes: Fakes, labels: Labels, step: Step
) -> tuple[dict[str, float], Verdict]:
    """A control for that update: an adversary that gives every fake the same logit."""
    return {}, Verdict(np.full(len(real.ids), _BLIND_LOGIT), labels.real, None)


def all_masks(real: Batch, step: Step) -> Batch:
    """Inputs for the generator that hold nothing but masks."""
    masked = Batch(np.where(in_text(real), step.vocabulary.mask, real.ids), real.lengths)
    return pad(unpadded(masked), step.vocabulary.pad, real.ids.shape[1])


def clipped_twice(norm: float, real: Batch, fake: Batch, labels: Labels) -> list[Term]:
    """The discriminator's loss, such that its step follows ``clip(clip(g_real) + g_fake)``.

    When fakes are hard to spot, that teaches a discriminator to call everything fake.
    """
    on_real, on_fake = terms(real, fake, labels)
    return [replace(on_real, clip=norm), on_fake]


def early_epsilon(schedule: Schedule, base: Update, step: int, steps: int) -> Update:
    """Makes today's AdamW add ε before bias correction, as that of transformers did in 2020.

    At the thesis's ε of 1e-3 this makes the first step 16 times shorter, and decides the result.
    """
    epsilon = base.epsilon / math.sqrt(1 - base.betas[1] ** step)
    return replace(schedule(base, step, steps), epsilon=epsilon)


def with_token_ids(
    tokenizer: Tokenizer,
    adversary: Adversary,
    real: Batch,
    fakes: Fakes,
    labels: Labels,
    step: Step,
) -> tuple[dict[str, float], Verdict]:
    """Also logs the published curves' figures, which count ids after a round trip through text."""
    figures, verdict = adversary(real, fakes, labels, step)
    texts = [tokenizer.decode(row[TEXT]) for row in unpadded(fakes.batch)]
    ids = np.concatenate(tokenizer.encode(texts))
    return figures | {
        "fake_mean_token_id": float(ids.mean()),
        "fake_share_of_ids_below_1100": float((ids < 1100).mean()),
    }, verdict
