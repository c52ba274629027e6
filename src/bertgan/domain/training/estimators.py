"""Estimators: functions that return ∂loss/∂log_probs for the generator's candidate tokens.

The generator's loss is the discriminator's mean binary cross-entropy on the fakes, with the label
"real" as the target. Sampling is discrete, so the gradient has to be estimated.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.noise import fold
from bertgan.domain.training.fakes import Fakes
from bertgan.domain.training.proposals import propose
from bertgan.domain.training.statistics import cross_entropies, sigmoid, softmax
from bertgan.ports import Discriminator, Generator
from bertgan.ports.text import Floats, Ints


@dataclass(frozen=True)
class Verdict:
    """The discriminator's scores for a batch of fakes."""

    #: ``[sentences]``: each fake's logit, which is high if it looks real.
    logits: Floats
    #: The generator's target for the fakes, which is the soft label for "real".
    label: float
    #: The discriminator, for estimators that run it again. It is ``None`` if the logits are
    #: constant.
    discriminator: Discriminator | None


Estimator = Callable[[Fakes, Verdict], Floats]


def straight_through(fakes: Fakes, verdict: Verdict) -> Floats:
    """Return the straight-through Gumbel-softmax gradient (Jang et al., 2017).

    It flows through the discriminator's word embeddings. ``D_b`` is the logit of fake ``b`` of
    ``B``, ``E_k`` is the embedding of candidate ``k``, and ``soft_k`` is its Gumbel-softmax
    weight::

        ∂loss/∂θ = Σ_b (σ(D_b) − label) / B · Σ_sites Σ_k (∂D_b/∂embedding · E_k) ∂soft_k/∂θ
    """
    assert verdict.discriminator
    effects = verdict.discriminator.sensitivity(fakes.batch, fakes.sites, fakes.proposal.candidates)
    return through_softmax(fakes, verdict, effects)


@dataclass(frozen=True)
class PolicyGradient:
    """REINFORCE (Williams, 1992), for the policy ``π`` that draws among each site's candidates.

    Each draw's baseline is the mean loss of the other draws for its input, so the estimate is
    unbiased. The KL penalty's gradient is exact. For a batch of ``B`` sentences::

        loss = E[cross-entropy] + kl · Σ_sites KL(π ‖ reference) / B

    If ``tokens`` is true, each sampled token's reward comes from the discriminator's logit for that
    token, and not for the sentence. This is MaskGAN (Fedus et al., 2018) without future rewards,
    since all sites are drawn at once.
    """

    #: The number of fakes drawn for each input, which is at least 2.
    draws: int
    #: The weight of the KL penalty.
    kl: float
    #: The starting model. It is not needed if ``kl`` is 0.
    reference: Generator | None
    tokens: bool = False

    def __call__(self, fakes: Fakes, verdict: Verdict) -> Floats:
        assert verdict.discriminator
        candidates, policy = fakes.proposal.candidates, softmax(fakes.proposal.log_probs)
        # Every draw is new, because the discriminator has just been trained on the first fakes.
        keys = (fold(fakes.keys, np.array([n], np.int32)) for n in range(self.draws))
        draws = [replace(fakes, keys=each) for each in keys]
        logits = np.array([self._logits(verdict.discriminator, each) for each in draws])
        losses = cross_entropies(logits, verdict.label)  # [draws, sentences, sites or 1]
        # This is (a draw's loss − the mean loss of the other draws) / draws.
        excess = (losses - losses.mean(0)) / (self.draws - 1)
        chosen = np.eye(policy.shape[-1])[[each.soft.argmax(-1) for each in draws]]
        gradient: Floats = np.einsum("dbs,dbsk->bsk", excess, chosen - policy)
        if self.reference:
            asked = self.reference, fakes.inputs, fakes.sites
            start = propose(*asked, 0, include=candidates, keep=False)
            gradient += self.kl * _softmax_gradient(
                policy, fakes.proposal.log_probs - start.log_probs
            )
        return gradient * fakes.drawn[..., None] / len(policy)

    def _logits(self, discriminator: Discriminator, fakes: Fakes) -> Floats:
        if self.tokens:
            return np.take_along_axis(discriminator.score_tokens(fakes.batch), fakes.sites, 1)
        return discriminator.score(fakes.batch)[:, None]


def through_softmax(fakes: Fakes, verdict: Verdict, effects: Floats | Ints) -> Floats:
    """Return ∂loss/∂log_probs, given ``effects``: ∂logit/∂(each candidate's soft weight)."""
    by_logit = (sigmoid(verdict.logits) - verdict.label) / len(effects)
    gradient: Floats = by_logit[:, None, None] * _softmax_gradient(fakes.soft, effects)
    return gradient * fakes.drawn[..., None] / fakes.temperature


def _softmax_gradient(weights: Floats, values: Floats | Ints) -> Floats:
    """Return ∂(Σ weights · values)/∂logits, where the weights are the logits' softmax."""
    gradient: Floats = weights * (values - (weights * values).sum(-1, keepdims=True))
    return gradient
