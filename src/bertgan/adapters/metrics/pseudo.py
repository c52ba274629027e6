"""Pseudo-perplexity under a masked language model (Salazar et al., 2020)."""

from collections.abc import Sequence

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.evaluation import legible
from bertgan.domain.layout import FIRST, framed
from bertgan.ports import Floats, Progress, Writer

_TEXTS_AT_ONCE = 64


def log_pseudo_perplexities(
    texts: Sequence[str], read: Reader, tokenizer: Writer, room: int, progress: Progress
) -> Floats:
    """Each text's mean −log p of a known token, when it alone is masked; NaN if it has too few.

    In a text of over ``room`` tokens, each is seen with those nearest to it.
    """
    vocabulary, unknown, means = tokenizer.vocabulary, tokenizer.vocabulary.unknown, list[float]()

    def question(ids: list[int], place: int) -> Question:
        first = max(0, min(place - room // 2, len(ids) - room))
        seen = [*ids[first:place], vocabulary.mask, *ids[place + 1 : first + room]]
        return Question(framed(vocabulary, seen), [FIRST + place - first], [ids[place]])

    for done in range(0, len(texts), _TEXTS_AT_ONCE):
        progress("pseudo-perplexity", done, len(texts))
        rows = tokenizer.encode(texts[done : done + _TEXTS_AT_ONCE])
        asked = [
            [question(ids, place) for place, token in enumerate(ids) if token != unknown]
            if legible(ids, unknown)
            else []
            for ids in rows
        ]
        found = iter(read([each for some in asked for each in some], 0))
        means += [-sum(next(found)[1].item() for _ in its) / (len(its) or np.nan) for its in asked]
    progress("pseudo-perplexity", len(texts), len(texts))
    return np.array(means)
