"""The parts of the thesis's training that differ from standard practice."""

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

# This is about the discriminator's mean logit on fakes in Longwill's trials, from step 30 on.
_BLIND_LOGIT = -3.0


def estimator(fakes: Fakes, verdict: Verdict) -> Floats:
    """Return Longwill's (2020) gradient, which skips the discriminator in the backward pass.

    The gradient of a sentence's logit is replaced by the gradient of the sum of its token ids,
    where each id is ``Σ_k soft_k · id_k``::

        ∂loss/∂θ = Σ_b (σ(D_b) − label) / B · ∂(Σ_sites id) / ∂θ

    The first factor is nearly always negative, so the update raises token ids whatever the
    discriminator has learnt.
    """
    return through_softmax(fakes, verdict, fakes.proposal.candidates)


def blind(
    real: Batch, fakes: Fakes, labels: Labels, step: Step
) -> tuple[dict[str, float], Verdict]:
    """Give every fake the same logit. This adversary is a control for the thesis's update."""
    return {}, Verdict(np.full(len(real.ids), _BLIND_LOGIT), labels.real, None)


def all_masks(real: Batch, step: Step) -> Batch:
    """Return generator inputs of the real batch's lengths, with every token of the text masked."""
    masked = Batch(np.where(in_text(real), step.vocabulary.mask, real.ids), real.lengths)
    return pad(unpadded(masked), step.vocabulary.pad, real.ids.shape[1])


def clipped_twice(norm: float, real: Batch, fake: Batch, labels: Labels) -> list[Term]:
    """Return the discriminator's loss, with the gradient ``clip(clip(g_real) + g_fake)``.

    When fakes are hard to spot, this clipping teaches a discriminator to call everything fake.
    """
    on_real, on_fake = terms(real, fake, labels)
    return [replace(on_real, clip=norm), on_fake]


def early_epsilon(schedule: Schedule, base: Update, step: int, steps: int) -> Update:
    """Rescale ε so that AdamW in effect adds it before bias correction, as in 2020's transformers.

    The new value is ``ε / sqrt(1 − β₂^step)``. At the thesis's ε of 1e-3 this makes the first step
    16 times shorter, and decides the result.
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
    """Call the adversary, and also log the token-id statistics of the published curves.

    The ids are counted after the fakes are decoded and encoded again.
    """
    figures, verdict = adversary(real, fakes, labels, step)
    texts = [tokenizer.decode(row[TEXT]) for row in unpadded(fakes.batch)]
    ids = np.concatenate(tokenizer.encode(texts))
    return figures | {
        "fake_mean_token_id": float(ids.mean()),
        "fake_share_of_ids_below_1100": float((ids < 1100).mean()),
    }, verdict
