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
    """The special token ids of a masked language model, and the tokens that may be sampled."""

    start: int
    end: int
    mask: int
    pad: int
    #: The id of the unknown token, or −1 if there is none.
    unknown: int
    #: ``[tokens]``: which tokens may be drawn. Special tokens, unused tokens and tokens that are
    #: only part of a character may not.
    ordinary: Bools


#: This stands in where a model is not a masked one.
NO_MASKS = Vocabulary(-1, -1, -1, 0, -1, np.zeros(0, bool))


@dataclass(frozen=True)
class Spelling:
    """Properties of each token's text. The arrays are ``[tokens]``."""

    #: Whether the token is more than white space.
    visible: Bools
    #: Whether the token has a letter or a digit.
    lettered: Bools
    #: Whether the token comes after a space, and so does not continue the word before it.
    after_space: Bools
    #: Whether a text's first word, and every punctuation mark, counts as following a space. This is
    #: so in WordPiece, and for proteins, where each residue counts as a word.
    always_spaced: bool


class Tokenizer(Protocol):
    """Encodes text as token ids, and decodes them."""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, untruncated, with no start or end token."""

    def decode(self, ids: Sequence[int]) -> str:
        """Return the text, on one line."""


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
        """The properties of each token's text."""

    @property
    def surfaces(self) -> Sequence[str]:
        """The characters that each token adds to a text, with the space before a new word."""

    def located(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the text's ids, and each token's start and stop offsets in the text."""

    def write(self, ids: Sequence[int]) -> str:
        """Decode the ids on one line, with punctuation spaced as a person writes it."""

    def verbatim(self, ids: Sequence[int]) -> str:
        """Decode the ids with the tokens' own spacing. Return ``""`` if any is a special token."""
