"""Text as token ids, and the tokenisers that make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.int32]


@dataclass(frozen=True)
class Batch:
    """Sentences as ids, padded on the right."""

    #: ``[sentences, width]``
    ids: Ints
    #: ``[sentences]``: how many ids of each row are not padding.
    lengths: Ints
    #: ``[sentences, width]``, if a row holds several texts: 0 for its prompt, 1 and up for its
    #: answers, and −1 for padding. An answer has the second token type, if the model has one.
    parts: Ints | None = None


@dataclass(frozen=True)
class Vocabulary:
    """What sampling needs to know of a masked language model's tokens."""

    start: int
    end: int
    mask: int
    pad: int
    #: −1 if there is none.
    unknown: int
    #: ``[tokens]``: which may be drawn. Special and unused tokens may not, nor parts of characters.
    ordinary: Bools


@dataclass(frozen=True)
class Spelling:
    """How each token reads. The arrays are ``[tokens]``."""

    #: Whether it is more than white space.
    visible: Bools
    #: Whether it has a letter or a digit.
    lettered: Bools
    #: Whether it comes after a space, and so does not go on the word before it.
    after_space: Bools
    #: True for WordPiece, which takes a text's first word, and every mark, to follow a space.
    #: True for proteins too, where each residue counts as a word.
    always_spaced: bool


class Tokenizer(Protocol):
    """Text to ids and back."""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, whole, with no start or end token."""

    def decode(self, ids: Sequence[int]) -> str:
        """The text, on one line."""


class AnswerTokenizer(Protocol):
    """Encodes prompts and answers, and decodes answers."""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, with no start or end token."""

    def decode(self, ids: Sequence[int], prompt: str = "") -> str:
        """Return an answer's text. A tokeniser that loses spelling takes it from the prompt."""


class Writer(Tokenizer, Protocol):
    """A masked language model's tokeniser, whose ``decode`` puts a space around every mark."""

    vocabulary: Vocabulary

    @property
    def spelling(self) -> Spelling:
        """How each token reads."""

    @property
    def surfaces(self) -> Sequence[str]:
        """The characters that each token adds to a text, with the space before a new word."""

    def located(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The text's ids, and where in the text each token starts and stops."""

    def write(self, ids: Sequence[int]) -> str:
        """The text as a person writes it, on one line."""

    def verbatim(self, ids: Sequence[int]) -> str:
        """The text with the tokens' own spacing. It is empty if one is a special token."""
