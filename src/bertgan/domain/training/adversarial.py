"""The adversarial objective: the generator writes *fakes*, to fool a discriminator.

A fake is a sentence whose masks the generator has filled. The *adversary* trains the discriminator
and scores the fakes, and an *estimator* turns those scores into the generator's gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bertgan.domain.training.adversary import Adversary, Labels
from bertgan.domain.training.estimators import Estimator
from bertgan.domain.training.fakes import Fakes, inner_sites, mask_at_random
from bertgan.domain.training.loop import Loss, Objective, Step
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.ports import Generator
from bertgan.ports.text import Batch

#: ``inputs(real, step)`` returns the masked batch that the generator fills in. Its sentences have
#: the lengths of the real batch's.
Inputs = Callable[[Batch, Step], Batch]


def partly_masked(real: Batch, step: Step) -> Batch:
    """Return the real sentences, with a random share of each masked."""
    return mask_at_random(real, step.vocabulary.mask, step.stream.split(f"refill/{step.number}"))


@dataclass(frozen=True)
class Adversarial:
    """An objective whose step fills masks, scores the fakes, and estimates the gradient."""

    adversary: Adversary
    estimator: Estimator
    inputs: Inputs
    #: How many of the likeliest tokens each mask is sampled from.
    top_k: int
    #: Gumbel-softmax's τ.
    temperature: float
    #: "Real" labels are drawn from ``[1 - label_noise, 1]`` and "fake" from ``[0, label_noise]``.
    label_noise: float
    #: Another objective, such as masked LM, whose loss is added.
    beside: Objective | None = None

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        inputs, sites = self.inputs(real, step), inner_sites(real)
        proposal = propose(generator, inputs, sites, self.top_k, dropout=step.dropout())
        keys = step.stream.split("fakes").keys(np.arange(len(sites))[:, None], step.number, sites)
        fakes = Fakes(inputs, step.vocabulary.mask, sites, proposal, keys, self.temperature)
        noise = self.label_noise * step.stream.split("labels").uniform(step.number, [0, 1])
        labels = Labels(real=1 - float(noise[0]), fake=float(noise[1]))
        figures, verdict = self.adversary(real, fakes, labels, step)
        figures |= {"fake_diversity": fakes.diversity(real)}
        loss = Loss(with_gradient(proposal, self.estimator(fakes, verdict)))
        more, others = self.beside.step(generator, real, step) if self.beside else ({}, [])
        return figures | more, [loss, *others]
