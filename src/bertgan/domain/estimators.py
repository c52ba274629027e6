"""Estimators: functions that give ∂loss/∂log_probs for the generator's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bertgan.domain.noise import Stream, gumbel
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

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """``[sentences, sites]``: false at the end token and the padding of a shorter sentence."""
        return self.sites < self.batch.lengths[:, None] - 1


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
    inside = sites < inputs.lengths[:, None] - 1
    np.put_along_axis(
        ids, sites, np.where(inside, drawn[..., 0], np.take_along_axis(ids, sites, 1)), 1
    )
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
    return gradient * fakes.drawn[..., None]


def mask_at_random(real: Batch, mask: int, stream: Stream) -> Batch:
    """Mask a share of each sentence, drawn from (0, 1] as masked diffusion models do."""
    sentences, sites = np.arange(len(real.ids))[:, None], np.arange(real.ids.shape[1])
    lengths = real.lengths[:, None] - 2
    draws = np.where((sites >= 1) & (sites <= lengths), stream.uniform(sentences, sites), 2)
    counts = np.ceil(stream.split("share").uniform(sentences) * lengths)
    return Batch(np.where(draws.argsort(1).argsort(1) < counts, mask, real.ids), real.lengths)


def mlm(masked: NDArray[np.bool_]) -> Floats:
    """Masked-LM training, with no adversary. The one candidate at each site is its real token.

    The loss is the mean over sentences of each one's mean −log p at its ``masked`` sites, so
    every share of masks counts alike.

    >>> mlm(np.array([[True, False], [True, True]]))[..., 0].tolist()
    [[-0.5, 0.0], [-0.25, -0.25]]
    """
    weights: Floats = np.where(masked, -1, 0) / np.maximum(1, masked.sum(1, keepdims=True))
    return weights[..., None] / len(masked)
