"""The sum of two objectives."""

from dataclasses import dataclass

from bertgan.domain.training.loop import Gradients, Objective, Step
from bertgan.ports import Batch, Generator


@dataclass(frozen=True)
class Mixed:
    """``first + weight · second``. Each logs its own figures, unweighted."""

    first: Objective
    second: Objective
    weight: float

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        figures, gradients = self.first.step(generator, real, step)
        more, others = self.second.step(generator, real, step)
        return figures | more, gradients + [(handle, self.weight * g) for handle, g in others]
