"""A user's own objective, checked and made fit to be logged."""

from collections.abc import Mapping
from dataclasses import dataclass

from bertgan.domain.training.loop import Gradients, Objective, Step
from bertgan.errors import BertganError
from bertgan.ports import Batch, Generator

_RESERVED = {"step", "epoch", "length", "validation", "generator_gradient_norm"}


@dataclass(frozen=True)
class OwnObjective:
    """Its figures become plain floats."""

    objective: Objective

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        name = type(self.objective).__name__
        found: object = self.objective.step(generator, real, step)
        match found:
            case (Mapping() as figures, [(_, _), *_] as gradients):
                if taken := sorted(_RESERVED & figures.keys()):
                    raise BertganError(f"The log already has {taken[0]!r}. Rename it in {name}.")
                return {key: float(value) for key, value in figures.items()}, list(gradients)
        raise BertganError(
            f"{name}.step must return a dict of figures to log and a list of gradients, as in "
            '{"loss": loss}, [(proposal.handle, slopes)].'
        )
