"""A user's own objective, with checks on what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bertgan.domain.training.loop import Gradients, Objective, Step
from bertgan.errors import BertganError
from bertgan.ports import Batch, Floats, Generator, Proposal

_RESERVED = {
    "step",
    "epoch",
    "length",
    "validation",
    "validation_before",
    "generator_gradient_norm",
}


@dataclass(frozen=True)
class OwnObjective:
    """Turns its figures into plain floats, and refuses gradients that a backend would misread."""

    objective: Objective

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        watched: Any = _Watched(generator)
        found: object = self.objective.step(watched, real, step)
        match found:
            case (Mapping() as figures, [_, *_] as gradients) if all(map(_is_pair, gradients)):
                pairs: Sequence[Any] = gradients
                return self._figures(figures), [
                    (handle, self._slopes(watched.proposals, handle, slopes))
                    for handle, slopes in pairs
                ]
        raise self._mistake(
            "must return a dict of figures to log and a list of gradients, as in "
            '{"loss": loss}, [(proposal.handle, slopes)].'
        )

    def _figures(self, figures: Mapping[Any, Any]) -> dict[str, float]:
        if taken := sorted(_RESERVED & figures.keys()):
            raise self._mistake(f"logs {taken[0]!r}, which the log already has. Rename it.")
        try:
            return {str(key): float(value) for key, value in figures.items()}
        except (TypeError, ValueError):
            raise self._mistake(f"logs {figures!r:.200}. Make each figure one number.") from None

    def _slopes(self, proposals: list[Proposal], handle: object, slopes: Any) -> Floats:
        shapes = [each.log_probs.shape for each in proposals if each.handle is handle]
        if not shapes:
            raise self._mistake("must pair each gradient with this step's proposal.handle.")
        array = np.asarray(slopes, np.float32)
        if array.shape not in shapes:
            raise self._mistake(
                f"gave a gradient of shape {array.shape}. It must have the shape of "
                f"proposal.log_probs, which is {shapes[0]}."
            )
        if not np.isfinite(array).all():
            raise self._mistake("gave a gradient that holds NaN or infinity. Check its formula.")
        return array

    def _mistake(self, problem: str) -> BertganError:
        return BertganError(f"{type(self.objective).__name__}.step {problem}")


@dataclass(frozen=True)
class _Watched:
    """What an objective may ask of the generator. It keeps a list of the proposals."""

    generator: Generator
    proposals: list[Proposal] = field(default_factory=list)

    def propose(self, *arguments: Any, **options: Any) -> Proposal:
        self.proposals.append(self.generator.propose(*arguments, **options))
        return self.proposals[-1]


def _is_pair(gradient: object) -> bool:
    return isinstance(gradient, tuple | list) and len(gradient) == 2
