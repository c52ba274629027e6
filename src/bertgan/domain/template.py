"""How a model that writes from left to right frames a prompt and its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bertgan.ports.rows import CopyHead
from bertgan.ports.text import Bools, Vocabulary

Ids = Sequence[int]


@dataclass(frozen=True)
class Template:
    """A row is ``before``, the prompt, ``after``, ``opening`` and the answer.

    The model predicts each of the answer's tokens from the one before it, and then ``end``.
    """

    before: Ids
    after: Ids
    opening: int
    end: int
    #: The model's maximum sequence length.
    positions: int
    #: How the prompt is read: by a bidirectional prefix, causally, or by a separate encoder.
    prompt: Literal["bidirectional", "causal", "encoder"] = "bidirectional"
    #: A model has either a copy head, or a flag for each token that it may write.
    head: CopyHead | None = None
    allowed: Bools | None = None
    #: If given, each token is predicted at a mask token with this id, which stands at that token's
    #: position and is seen by no other (Bao et al., 2021). That is nearer to BERT's pretraining.
    pseudo_mask: int | None = None
    #: Whether the model takes any attention mask, so that several answers can share a row.
    shares_prompt: bool = True

    @classmethod
    def of_bert(cls, vocabulary: Vocabulary, positions: int, **options: Any) -> "Template":
        """Return the template of a masked language model."""
        start, end, mask = vocabulary.start, vocabulary.end, vocabulary.mask
        if "head" in options:
            return cls([start], [end], mask, end, positions, **options)
        return cls([start], [], end, end, positions, **options)

    def framed(self, prompt: Ids) -> list[int]:
        return [*self.before, *prompt, *self.after]

    def room(self, prompt: Ids) -> int:
        """Return the most tokens that an answer to this prompt can have."""
        left = self.positions - len(self.before) - len(prompt) - len(self.after)
        if self.prompt == "encoder":
            return self.positions - 1 if left >= 0 else 0
        return max(0, left - 1 - (self.pseudo_mask is not None))

    def fits(self, prompt: Ids, answer: Ids) -> bool:
        return len(answer) <= self.room(prompt)
