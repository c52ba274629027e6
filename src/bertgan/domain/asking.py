"""Running a model on many rows, which are batched by length to reduce padding."""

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
    """Call ``ask`` on batches of rows sorted by length. Return its results in the rows' order."""
    order = np.argsort([length(row) for row in rows], kind="stable")
    answers = batches.map(lambda part: ask([rows[number] for number in order[part]]), len(rows))
    return [answers[place] for place in np.argsort(order)]


@dataclass(frozen=True)
class Question:
    """A row of token ids, and the sites (positions) at which its predictions are wanted."""

    ids: Sequence[int]
    sites: Sequence[int]
    #: For each site, one or more tokens whose probabilities are returned even if they are not in
    #: the top k.
    tokens: Sequence[int] | Sequence[Sequence[int]]


@dataclass(frozen=True)
class Reader:
    """Looks up a masked language model's log-probabilities, without sampling."""

    sampler: Sampler
    batches: AdaptiveBatchSize

    def __call__(self, questions: Sequence[Question], top_k: int) -> list[tuple[Ints, Floats]]:
        """Return each question's tokens and their log-probabilities, both ``[sites, top_k + n]``.

        The ``top_k`` likeliest tokens come first, and then the question's own ``n`` tokens.
        """

        def ask(batch: list[Question]) -> list[tuple[Ints, Floats]]:
            ids, sites = pad([each.ids for each in batch]), pad([each.sites for each in batch])
            tokens = pad([np.ravel(each.tokens).tolist() for each in batch]).ids
            include = tokens.reshape(*sites.ids.shape, -1)
            found = self.sampler.propose(ids, sites.ids, top_k, include=include)
            rows = zip(found.candidates, found.log_probs, sites.lengths, strict=True)
            return [(tokens[:count], log_probs[:count]) for tokens, log_probs, count in rows]

        return by_length(self.batches, ask, questions, lambda question: len(question.ids))
