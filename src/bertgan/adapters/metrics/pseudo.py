"""Pseudo-perplexity under a masked language model (Salazar et al., 2020)."""

from collections.abc import Sequence

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.evaluation import mostly_known
from bertgan.domain.layout import FIRST, framed
from bertgan.ports.store import Progress
from bertgan.ports.text import Floats, Writer

_TEXTS_AT_ONCE = 64


def log_pseudo_perplexities(
    texts: Sequence[str], read: Reader, tokenizer: Writer, max_tokens: int, progress: Progress
) -> Floats:
    """Return each text's mean −log p(token), with one token masked at a time.

    Unknown tokens are skipped, and a text that is mostly unknown gets NaN. In a text of more than
    ``max_tokens``, each token is predicted from a window around it.
    """
    vocabulary = tokenizer.vocabulary
    unknown = vocabulary.unknown
    means: list[float] = []

    def question(ids: list[int], position: int) -> Question:
        first = max(0, min(position - max_tokens // 2, len(ids) - max_tokens))
        context = [*ids[first:position], vocabulary.mask, *ids[position + 1 : first + max_tokens]]
        return Question(framed(vocabulary, context), [FIRST + position - first], [ids[position]])

    for done in range(0, len(texts), _TEXTS_AT_ONCE):
        progress("pseudo-perplexity", done, len(texts))
        rows = tokenizer.encode(texts[done : done + _TEXTS_AT_ONCE])
        questions = [
            [question(ids, position) for position, token in enumerate(ids) if token != unknown]
            if mostly_known(ids, unknown)
            else []
            for ids in rows
        ]
        found = iter(read([each for some in questions for each in some], 0))
        means += [
            -sum(next(found)[1].item() for _ in text_questions) / (len(text_questions) or np.nan)
            for text_questions in questions
        ]
    progress("pseudo-perplexity", len(texts), len(texts))
    return np.array(means)
