"""A user's own objective, with checks on what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from bertgan.domain.training.loop import Gradients, Objective, Step
from bertgan.errors import BertganError
from bertgan.ports import Batch, Floats, Generator, Proposal, Vocabulary

#: What the loop itself puts in a step's record, besides the gradient's norm.
BOOKKEEPING = ("step", "epoch", "length", "validation", "validation_before")


@dataclass(frozen=True)
class OwnObjective:
    """Turns its figures into plain floats, and refuses gradients that a backend would misread."""

    objective: Objective

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], Gradients]:
        watched: Any = _Watched(generator, step.vocabulary, self._mistake)
        found: Any = self.objective.step(watched, real, step)
        match found:
            case (Mapping() as figures, [*pairs]) if all(map(_is_pair, pairs)):
                if pairs or watched.learnt:
                    return self._figures(figures), [
                        (handle, self._slopes(watched.proposals, handle, slopes))
                        for handle, slopes in pairs
                    ]
        raise self._mistake(
            "must return a dict of figures to log and a list of gradients, as in "
            '{"loss": loss}, [(proposal.handle, slopes)]. The list may be empty only if it '
            "called generator.learn."
        )

    def _figures(self, figures: Mapping[Any, Any]) -> dict[str, float]:
        if taken := sorted(figures.keys() & {*BOOKKEEPING, "generator_gradient_norm"}):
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


@dataclass
class _Watched:
    """The generator, as an objective may use it. It notes what gradients there can be."""

    generator: Generator
    vocabulary: Vocabulary
    mistake: Callable[[str], BertganError]
    proposals: list[Proposal] = field(default_factory=list)
    learnt: bool = False

    def propose(self, *arguments: Any, **options: Any) -> Proposal:
        self.proposals.append(self.generator.propose(*arguments, **options))
        return self.proposals[-1]

    def learn(self, batch: Batch, tokens: Any, weights: Any, **options: Any) -> float:
        tokens, weights = np.asarray(tokens), np.asarray(weights, float)
        if not tokens.shape == weights.shape == batch.ids.shape:
            raise self.mistake(
                f"gave generator.learn tokens of shape {tokens.shape} and weights of shape "
                f"{weights.shape}. Both must have that of batch.ids, which is {batch.ids.shape}."
            )
        wanted, size = tokens[weights != 0], len(self.vocabulary.ordinary)
        if not (np.isfinite(weights).all() and np.isin(wanted, np.arange(size)).all()):
            raise self.mistake(
                f"must give generator.learn finite weights, and ids from 0 to {size - 1} wherever "
                "the weight is not 0."
            )
        self.learnt = True
        weights = weights * (np.arange(weights.shape[1]) < batch.lengths[:, None])
        return self.generator.learn(batch, tokens, weights, **options)

    def step(self, *arguments: Any, **options: Any) -> NoReturn:
        raise self.mistake("called generator.step. Return the gradients, and bertgan takes it.")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.generator, name)


def _is_pair(gradient: object) -> bool:
    return isinstance(gradient, tuple | list) and len(gradient) == 2
