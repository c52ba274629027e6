"""The Sampler port: a model that writes text, and the plans that it follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from bertgan.ports.decoder import Decoder, Prompts
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys


@dataclass(frozen=True)
class Cut:
    """Top-k and top-p truncation. A backend only hands it to ``draw``."""

    top_k: int
    #: The share of the top k tokens' probability that is kept.
    top_p: float = 1.0


@dataclass(frozen=True)
class Phase:
    """Steps that share one cut. A step masks its sites, runs the model, and redraws them."""

    #: ``[samples, steps, sites]``, with −1 for none.
    sites: Ints
    #: ``[samples, steps, sites]``: the noise key of each draw.
    keys: Keys
    #: ``[steps]``
    temperatures: Floats
    #: ``None`` draws from all the allowed tokens.
    cut: Cut | None


@dataclass(frozen=True)
class Plan:
    """Everything that decides a batch of samples, apart from the model."""

    start: Batch
    #: What a step puts at its sites before the model runs; ``None`` leaves their tokens in view.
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
    """The state of a batch of samples between steps."""

    #: ``[samples, width]``
    ids: Ints
    #: ``[samples, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats


@dataclass(frozen=True)
class Proposal:
    """A model's candidate tokens for some sites."""

    #: ``[sentences, sites, candidates]``: the top k, likeliest first, then any ids asked for.
    candidates: Ints
    #: ``[sentences, sites, candidates]``, normalised over the whole vocabulary.
    log_probs: Floats
    #: What the backward pass needs. It is valid until the generator's next step.
    handle: Any = None


class Sampler(Protocol):
    """Writes text with a model, without dropout."""

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        """Take steps ``first`` to ``stop - 1`` of the plan, with no trip to the host between."""

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        """Run the model once, and read it at ``sites`` (``[sentences, sites]``).

        ``include`` (``[sentences, sites, n]``) names candidates besides the top k.
        """

    def begin(self, prompts: Prompts) -> Decoder:
        """Read some prompts, to write after them from left to right."""
