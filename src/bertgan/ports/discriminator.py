"""The Discriminator port: a model that tells real text from generated text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bertgan.ports.generator import Trainable, Update
from bertgan.ports.text import Batch, Floats, Ints


@dataclass(frozen=True)
class Term:
    """One batch's part of a discriminator's loss: the mean of ``loss`` over its sentences.

    If ``weights`` is given, the term is instead ``Σ weights · loss`` over its tokens' logits.
    """

    batch: Batch
    #: ``loss(logits, label, xp)`` gives each sentence's loss, in the backend's array library
    #: ``xp``. A backend differentiates it within the pass, so that no pass is kept or repeated.
    loss: Callable[[Any, Any, Any], Any]
    #: The target: one label for all the sentences, or an array with one for each. If ``weights`` is
    #: given, an array of labels has the shape of ``weights``.
    label: float | Floats
    #: If given, the gradient of the terms up to and including this one is clipped to this norm.
    clip: float | None = None
    #: ``[sentences, width]``: each token's weight in the loss, which is 0 at padding.
    weights: Floats | None = None


class Discriminator(Trainable, Protocol):
    """An encoder with one logit, which is high for real text."""

    def score(self, batch: Batch) -> Floats:
        """Return each sentence's logit, without dropout."""

    def score_tokens(self, batch: Batch) -> Floats:
        """Return each token's logit, as ``[sentences, width]``. Ignore those at padding.

        The same head reads the start token and every other token, so training on tokens also
        improves the sentence's logit. Minibatch discrimination is not applied.
        """

    def step(
        self,
        terms: Sequence[Term],
        update: Update,
        *,
        dropout: int | None = None,
        then: Batch | None = None,
    ) -> list[Floats]:
        """Take one optimiser step on the sum of the terms, and return their logits before it.

        ``dropout`` is the random key of the dropout masks, or ``None`` for no dropout. The list
        ends with the scores of the batch ``then`` after the step, if one is given.
        """

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        """Return ``∂logit/∂(the site's word embedding) · (the candidate's embedding)``.

        The difference of two candidates' values estimates what swapping them does to the logit. No
        gradient flows through the batch's other sentences. The result has the shape of
        ``candidates``: ``[sentences, sites, candidates]``.
        """
