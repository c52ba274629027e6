"""Where the parts of a row of ids are. No other module knows how a text is framed.

A row is a start token, a prompt that may be empty, the free sites, and an end token. Every site
attends to every other in its row, and none to padding.

A model that answers reads such a row as its prompt. Answers follow it, each of which begins with
the mask token and is read from left to right. Its discriminator reads one answer whole.
"""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from bertgan.ports.text import Batch, Bools, Vocabulary

#: How many ids of a row are its frame, and not its text.
FRAME = 2
#: The site of a text's first token.
FIRST = 1
#: Takes the text out of a row that has no padding.
TEXT = slice(FIRST, FIRST - FRAME)


@dataclass(frozen=True)
class Layout:
    """The sites of one row, whose text has so many ``tokens``. The first ``prompt`` are given.

    >>> layout = Layout(tokens=5, prompt=2)
    >>> list(layout.text), list(layout.free), layout.end
    ([1, 2, 3, 4, 5], [3, 4, 5], 6)
    """

    tokens: int
    prompt: int = 0

    @classmethod
    def of(cls, row: Sized) -> "Layout":
        return cls(len(row) - FRAME)

    @property
    def text(self) -> range:
        return range(FIRST, self.end)

    @property
    def free(self) -> range:
        return self.text[self.prompt :]

    @property
    def end(self) -> int:
        """The site of the end token."""
        return FIRST + self.tokens


def framed(vocabulary: Vocabulary, text: Sequence[int]) -> list[int]:
    """The row that holds a text."""
    return [vocabulary.start, *text, vocabulary.end]


def in_text(batch: Batch) -> Bools:
    """``[rows, width]``: which sites hold text, and not the frame or padding.

    >>> in_text(Batch(np.zeros((2, 4), int), np.array([4, 3]))).astype(int).tolist()
    [[0, 1, 1, 0], [0, 1, 0, 0]]
    """
    places = np.arange(batch.ids.shape[1]) - FIRST
    return (places >= 0) & (places < batch.lengths[:, None] - FRAME)


def opened(vocabulary: Vocabulary, answer: Sequence[int]) -> list[int]:
    """The ids of an answer that a generator reads."""
    return [vocabulary.mask, *answer]


def closed(vocabulary: Vocabulary, answer: Sequence[int]) -> list[int]:
    """The ids that it predicts at those sites, and that a discriminator reads."""
    return [*answer, vocabulary.end]


def visible(parts: Any, positions: Any) -> Any:
    """``[rows, query, key]``, in any array library: every site sees the prompt, and an answer's
    sites see their own answer up to themselves (Dong et al., 2019).

    >>> visible(np.array([[0, 1, 1, 2]]), np.array([[0, 1, 2, 1]]))[0].astype(int).tolist()
    [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]]
    """
    earlier = (parts[:, None] == parts[..., None]) & (positions[:, None] <= positions[..., None])
    return (parts[:, None] == 0) | earlier
