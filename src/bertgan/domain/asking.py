"""Asking a model about many rows at once, with like lengths in a batch to spare padding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.text.batching import pad
from bertgan.ports import Sampler
from bertgan.ports.text import Floats, Ints

Row = TypeVar("Row")
Answer = TypeVar("Answer")


def by_length(
    batches: AdaptiveBatchSize,
    ask: Callable[[list[Row]], Sequence[Answer]],
    rows: Sequence[Row],
    length: Callable[[Row], int],
) -> list[Answer]:
    """The answer for each row, in the rows' order."""
    order = np.argsort([length(row) for row in rows], kind="stable")
    answers = batches.map(lambda part: ask([rows[number] for number in order[part]]), len(rows))
    return [answers[place] for place in np.argsort(order)]


@dataclass(frozen=True)
class Question:
    """A row of ids, and the sites at which to read the model."""

    ids: Sequence[int]
    sites: Sequence[int]
    #: For each site, one token or a row of them, whose probability is wanted however low it is.
    tokens: Sequence[int] | Sequence[Sequence[int]]


@dataclass(frozen=True)
class Reader:
    """Reads a masked language model's probabilities, and draws nothing."""

    sampler: Sampler
    batches: AdaptiveBatchSize

    def __call__(self, questions: Sequence[Question], top_k: int) -> list[tuple[Ints, Floats]]:
        """Tokens and log-probabilities for each, ``[sites, k + n]``: the top k, then its own."""

        def ask(batch: list[Question]) -> list[tuple[Ints, Floats]]:
            ids, sites = pad([each.ids for each in batch]), pad([each.sites for each in batch])
            tokens = pad([np.ravel(each.tokens).tolist() for each in batch]).ids
            include = tokens.reshape(*sites.ids.shape, -1)
            found = self.sampler.propose(ids, sites.ids, top_k, include=include)
            rows = zip(found.candidates, found.log_probs, sites.lengths, strict=True)
            return [(tokens[:count], log_probs[:count]) for tokens, log_probs, count in rows]

        return by_length(self.batches, ask, questions, lambda question: len(question.ids))
