"""The Discriminator port: a model that tells real text from generated text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bertgan.ports.generator import Trainable, Update
from bertgan.ports.text import Batch, Floats, Ints


@dataclass(frozen=True)
class Term:
    """One batch's part of a discriminator's loss: the mean of ``loss`` over its sentences.

    With ``weights`` it is instead the weighted sum of ``loss`` over its tokens' logits.
    """

    batch: Batch
    #: ``loss(logits, label, xp)`` gives each sentence's loss, in the backend's array library
    #: ``xp``. A backend differentiates it within the pass, so that no pass is kept or repeated.
    loss: Callable[[Any, Any, Any], Any]
    #: One label for all the sentences, or one for each. With ``weights``, an array has their shape.
    label: float | Floats
    #: If given, the gradient of the terms up to and including this one is clipped to this norm.
    clip: float | None = None
    #: ``[sentences, width]``, with 0 at padding.
    weights: Floats | None = None


class Discriminator(Trainable, Protocol):
    """An encoder with one logit, which is high for real text."""

    def score(self, batch: Batch) -> Floats:
        """Return each sentence's logit, without dropout."""

    def score_tokens(self, batch: Batch) -> Floats:
        """Return each token's logit, as ``[sentences, width]``. Ignore those at padding.

        The head that reads a sentence's start token reads every other too, so what it learns of
        tokens carries over to sentences. A minibatch layer plays no part.
        """

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        """Take one optimiser step on the sum of the terms, and return their logits before it."""

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        """Return ∂logit/∂(one-hot weight) of each candidate, through the word embeddings.

        The difference of two candidates' values estimates what swapping them does to the logit.
        The batch's other sentences are held still.
        The result has the shape of ``candidates``: ``[sentences, sites, candidates]``.
        """
