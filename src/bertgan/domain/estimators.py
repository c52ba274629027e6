"""Estimators: functions that give ∂loss/∂log_probs for the generator's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bertgan.domain.noise import gumbel
from bertgan.domain.statistics import sigmoid
from bertgan.ports import Batch, Discriminator, Floats, Ints, Keys, Proposal


@dataclass(frozen=True)
class Fakes:
    """Sentences drawn from a proposal, with what an estimator needs to know of the draw."""

    batch: Batch
    #: ``[sentences, sites]``
    sites: Ints
    proposal: Proposal
    #: ``[sentences, sites, candidates]``: the Gumbel-softmax sample whose argmax was drawn.
    soft: Floats
    temperature: float


@dataclass(frozen=True)
class Verdict:
    """What the discriminator made of the fakes."""

    #: ``[sentences]``
    logits: Floats
    #: The label that the generator wants for them.
    label: float
    #: For estimators that ask it more, such as its sensitivity.
    discriminator: Discriminator


Estimator = Callable[[Fakes, Verdict], Floats]


def draw_fakes(
    inputs: Batch, sites: Ints, proposal: Proposal, keys: Keys, temperature: float
) -> Fakes:
    """Fill all sites at once by straight-through Gumbel-softmax (Jang et al., 2017)."""
    noise = gumbel(keys[..., None], proposal.candidates.astype(np.int32))
    scores = (proposal.log_probs + noise) / temperature  # [sentences, sites, candidates]
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    drawn = np.take_along_axis(proposal.candidates, scores.argmax(-1, keepdims=True), -1)
    ids = inputs.ids.copy()
    np.put_along_axis(ids, sites, drawn[..., 0], 1)
    soft = weights / weights.sum(-1, keepdims=True)
    return Fakes(Batch(ids, inputs.lengths), sites, proposal, soft, temperature)


def thesis(fakes: Fakes, verdict: Verdict) -> Floats:
    """Longwill's (2020) update, which skips the discriminator in the backward pass.

    A sentence's logit is given the gradient of the sum of its token ids, each id being
    ``Σ_k soft_k · id_k``::

        ∂loss/∂θ = Σ_b (σ(D_b) − label) / B · ∂(Σ_sites id) / ∂θ

    The first factor is nearly always negative, so the update raises token ids whatever the
    discriminator has learnt.
    """
    ids = fakes.proposal.candidates
    soft_id = (fakes.soft * ids).sum(-1, keepdims=True)
    pressure = (sigmoid(verdict.logits) - verdict.label) / len(ids)
    gradient: Floats = pressure[:, None, None] * fakes.soft * (ids - soft_id) / fakes.temperature
    return gradient
