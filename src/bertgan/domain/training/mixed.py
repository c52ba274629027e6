"""The sum of two objectives."""

from dataclasses import dataclass

from bertgan.domain.training.loop import Gradients, Objective, Step
from bertgan.ports import Batch, Generator


@dataclass(frozen=True)
class Mixed:
    """Each logs its own figures."""

    first: Objective
    second: Objective

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        figures, gradients = self.first.step(generator, real, step)
        more, others = self.second.step(generator, real, step)
        return figures | more, gradients + others
