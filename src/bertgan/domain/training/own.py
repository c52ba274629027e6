"""A user's own objective, with checks on what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

import numpy as np

from bertgan.domain.rows import bidirectional
from bertgan.domain.training.loop import Loss, Step
from bertgan.domain.training.proposals import propose, with_gradient
from bertgan.errors import BertganError
from bertgan.ports import Generator
from bertgan.ports.sampler import Proposal
from bertgan.ports.text import Batch, Floats, Ints, Vocabulary

#: The keys that the training loop itself logs at each step, besides the gradient's norm.
BOOKKEEPING = ("step", "epoch", "length", "validation", "validation_before")


class MaskedGenerator:
    """The generator, as a user's objective sees it."""

    def __init__(
        self, generator: Generator, vocabulary: Vocabulary, mistake: Callable[[str], BertganError]
    ) -> None:
        self._generator, self._vocabulary, self._mistake = generator, vocabulary, mistake
        self.proposals: list[Proposal] = []
        self.losses: list[Loss] = []

    def propose(
        self,
        batch: Batch,
        sites: Ints,
        top_k: int,
        *,
        include: Ints | None = None,
        dropout: int | None = None,
    ) -> Proposal:
        """Run the model once, and read it at ``sites``: ``[sentences, sites]``, distinct in a row.

        ``include`` (``[sentences, sites, n]``) names candidates besides the top k. ``dropout`` is
        the key of the dropout masks, or ``None`` for no dropout.
        """
        found = propose(self._generator, batch, sites, top_k, include=include, dropout=dropout)
        self.proposals.append(found)
        return found

    def learn(
        self, batch: Batch, tokens: Ints, weights: Floats, *, dropout: int | None = None
    ) -> float:
        """Add ``−Σ weights · log p(tokens)`` to this step's loss, and return it.

        Both arrays have the shape of ``batch.ids``. A site of weight 0 needs no logits.
        """
        tokens, weights = np.asarray(tokens), np.asarray(weights, float)
        if not tokens.shape == weights.shape == batch.ids.shape:
            raise self._mistake(
                f"gave generator.learn tokens of shape {tokens.shape} and weights of shape "
                f"{weights.shape}. Both must have that of batch.ids, which is {batch.ids.shape}."
            )
        wanted, size = tokens[weights != 0], len(self._vocabulary.ordinary)
        if not (np.isfinite(weights).all() and np.isin(wanted, np.arange(size)).all()):
            raise self._mistake(
                f"must give generator.learn finite weights, and ids from 0 to {size - 1} wherever "
                "the weight is not 0."
            )
        weights = weights * (np.arange(weights.shape[1]) < batch.lengths[:, None])
        rows = replace(bidirectional(batch, tokens.astype(int), weights), dropout=dropout)
        found = self._generator.log_probs(rows, keep=True)
        self.losses.append(Loss(replace(rows, kept=found.kept)))
        return -float((rows.weights * found.values).sum())

    def step(self, *arguments: Any, **options: Any) -> NoReturn:
        raise self._mistake("called generator.step. Return the gradients, and bertgan takes it.")


class UserObjective(Protocol):
    """The interface of a user's own training objective."""

    def step(
        self, generator: MaskedGenerator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[tuple[object, Floats]]]:
        """Return the figures to log, and the gradients of the loss on this batch of real text.

        Each gradient is a pair of ``proposal.handle`` and ∂loss/∂``proposal.log_probs``.
        """


@dataclass(frozen=True)
class OwnObjective:
    """Runs a user's objective, and refuses results that a backend would misread."""

    objective: UserObjective

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        given = MaskedGenerator(generator, step.vocabulary, self._mistake)
        found: Any = self.objective.step(given, real, step)
        match found:
            case (Mapping() as figures, [*pairs]) if all(map(_is_pair, pairs)):
                if pairs or given.losses:
                    losses = given.losses + self._losses(given.proposals, pairs)
                    return self._figures(figures), losses
        raise self._mistake(
            "must return a dict of figures to log and a list of gradients, as in "
            '{"loss": loss}, [(proposal.handle, gradient)]. The list may be empty only if it '
            "called generator.learn."
        )

    def _figures(self, figures: Mapping[Any, Any]) -> dict[str, float]:
        if taken := sorted(figures.keys() & {*BOOKKEEPING, "generator_gradient_norm"}):
            raise self._mistake(f"logs {taken[0]!r}, which the log already has. Rename it.")
        try:
            return {str(key): float(value) for key, value in figures.items()}
        except (TypeError, ValueError):
            raise self._mistake(f"logs {figures!r:.200}. Make each figure one number.") from None

    def _losses(self, proposals: list[Proposal], pairs: list[Any]) -> list[Loss]:
        """Return one loss for each proposal that has gradients, which are summed."""
        by_handle, gradients = {id(each.handle): each for each in proposals}, dict[int, Any]()
        for handle, gradient in pairs:
            if id(handle) not in by_handle:
                raise self._mistake("must pair each gradient with this step's proposal.handle.")
            array, shape = np.asarray(gradient, np.float32), by_handle[id(handle)].log_probs.shape
            if array.shape != shape:
                raise self._mistake(
                    f"gave a gradient of shape {array.shape}. It must have the shape of "
                    f"proposal.log_probs, which is {shape}."
                )
            if not np.isfinite(array).all():
                raise self._mistake(
                    "gave a gradient that holds NaN or infinity. Check its formula."
                )
            gradients[id(handle)] = gradients.get(id(handle), 0) + array
        return [Loss(with_gradient(by_handle[key], each)) for key, each in gradients.items()]

    def _mistake(self, problem: str) -> BertganError:
        return BertganError(f"{type(self.objective).__name__}.step {problem}")


def _is_pair(gradient: object) -> bool:
    return isinstance(gradient, tuple | list) and len(gradient) == 2
