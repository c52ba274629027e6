"""The Sampler port: a model that writes text, and the plans that it follows.

A *site* is a position in a row of token ids. To *draw* a site is to sample a token for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from bertgan.ports.decoder import Decoder, Prompts
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys


@dataclass(frozen=True)
class Cut:
    """Top-k and top-p truncation, which a backend passes to ``domain.sampling.draw.draw``."""

    top_k: int
    #: The share of the top k tokens' probability that is kept.
    top_p: float = 1.0


@dataclass(frozen=True)
class Phase:
    """Consecutive steps with the same top-k and top-p.

    A step masks its sites, runs the model once, and samples a new token at each site.
    """

    #: ``[samples, steps, sites]``: the sites that each step redraws, padded with −1.
    sites: Ints
    #: ``[samples, steps, sites]``: the random key of each draw's Gumbel noise.
    keys: Keys
    #: ``[steps]``: each step's temperature.
    temperatures: Floats
    #: The top-k and top-p, or ``None`` to draw from all the allowed tokens.
    cut: Cut | None


@dataclass(frozen=True)
class Plan:
    """A starting batch and the steps to take. Only the model is needed besides, to sample it."""

    start: Batch
    #: The id of the mask token, which a step puts at its sites before the model runs. If it is
    #: ``None``, the model sees the old tokens there.
    mask: int | None
    #: ``[tokens]``: which tokens may be drawn.
    allowed: Bools
    phases: tuple[Phase, ...]

    @property
    def steps(self) -> int:
        """The number of passes through the model."""
        return sum(len(phase.temperatures) for phase in self.phases)

    def between(self, first: int, stop: int) -> Iterator[Phase]:
        """Yield the phases, cut down to the steps from ``first`` to ``stop - 1``."""
        for phase in self.phases:
            part = slice(max(first, 0), max(stop, 0))
            if len(temperatures := phase.temperatures[part]):
                yield Phase(phase.sites[:, part], phase.keys[:, part], temperatures, phase.cut)
            first, stop = first - len(phase.temperatures), stop - len(phase.temperatures)


@dataclass(frozen=True)
class Chains:
    """A batch of samples between two steps. Each sample is the state of one Markov chain."""

    #: ``[samples, width]``: the token ids.
    ids: Ints
    #: ``[samples, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats


@dataclass(frozen=True)
class Proposal:
    """A model's candidate tokens for some sites."""

    #: ``[sentences, sites, candidates]``: the top k, likeliest first, then any ids asked for.
    candidates: Ints
    #: ``[sentences, sites, candidates]``: their log-probabilities, under a softmax over the whole
    #: vocabulary.
    log_probs: Floats
    #: The saved forward pass, for back-propagation. It is valid until the generator's next step.
    handle: Any = None


class Sampler(Protocol):
    """Writes text with a model, without dropout."""

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        """Take steps ``first`` to ``stop - 1`` of the plan, without syncing with the host."""

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        """Run the model once, and return the top k tokens at ``sites`` (``[sentences, sites]``).

        ``include`` (``[sentences, sites, n]``) names candidates besides the top k.
        """

    def begin(self, prompts: Prompts) -> Decoder:
        """Encode the prompts, and return a decoder that continues them from left to right."""
