"""Where the parts of a masked language model's row of ids are.

A row is a start token, a prompt that may be empty, the free sites, and an end token. Every site
attends to every other in its row, and none to padding.
"""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np

from bertgan.ports.text import Batch, Bools, Vocabulary

#: The number of special tokens in a row: its start and its end.
FRAME = 2
#: The site of a text's first token.
FIRST = 1
#: This slice takes the text out of a row that has no padding.
TEXT = slice(FIRST, FIRST - FRAME)


@dataclass(frozen=True)
class Layout:
    """The sites of a row with ``tokens`` tokens of text, of which the first ``prompt`` are fixed.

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
    """Return the text between a start token and an end token."""
    return [vocabulary.start, *text, vocabulary.end]


def in_text(batch: Batch) -> Bools:
    """Return ``[rows, width]``: which sites hold text, and not special tokens or padding.

    >>> in_text(Batch(np.zeros((2, 4), int), np.array([4, 3]))).astype(int).tolist()
    [[0, 1, 1, 0], [0, 1, 0, 0]]
    """
    places = np.arange(batch.ids.shape[1]) - FIRST
    return (places >= 0) & (places < batch.lengths[:, None] - FRAME)
