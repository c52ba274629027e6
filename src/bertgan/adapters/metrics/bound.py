"""How well a language model predicts held-out text."""

from collections.abc import Mapping, Sequence

import numpy as np

from bertgan.adapters.metrics.counts import checksum
from bertgan.domain.asking import Reader
from bertgan.domain.bound import per_token, sentence_bounds
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, left_to_right
from bertgan.domain.template import Template
from bertgan.ports import Generator
from bertgan.ports.metric import Scores

# A small set is masked up to _MOST_DRAWS times, within a budget of forward passes and of tokens.
_PASSES = 2000
_TOKENS = 100_000
_MOST_DRAWS = 8
_BATCH = 32
# The seed is fixed, so that every model is evaluated on the same masks.
_MASKS = Stream(0, "bound")


def bound_scores(read: Reader, held_out: Mapping[str, Sequence[list[int]]], mask: int) -> Scores:
    """Score ``perplexity_bound/NAME`` for each set of rows, which include their special tokens."""
    errors = dict[str, float]()
    scores = Scores(errors=errors)
    for name, rows in held_out.items():
        affordable = min(_PASSES // len(rows), _TOKENS // sum(map(len, rows)))
        key = f"perplexity_bound/{name}"
        draws = int(np.clip(affordable, 1, _MOST_DRAWS))
        bounds = sentence_bounds(read, rows, mask, draws, _MASKS)
        scores.values[key], errors[key] = per_token(bounds, np.array(list(map(len, rows))) - FRAME)
        scores.signatures[key] = (
            f"order:any|length:given|masks:{draws}|refs:{len(rows)}|ids:{checksum(map(str, rows))}"
        )
    return scores


def exact_scores(
    generator: Generator, held_out: Mapping[str, Sequence[Example]], template: Template
) -> Scores:
    """Score a causal model's perplexity under the same name, since it is its own bound."""
    errors = dict[str, float]()
    scores = Scores(errors=errors)
    for name, texts in held_out.items():
        rows = (
            left_to_right(texts[n : n + _BATCH], template) for n in range(0, len(texts), _BATCH)
        )
        losses = [np.bincount(x.owners, -generator.log_probs(x).values[:, 0]) for x in rows]
        lengths = np.array([len(text) + 1 for _, [text] in texts])
        key, ids = f"perplexity_bound/{name}", checksum(str(each.answers) for each in texts)
        scores.values[key], errors[key] = per_token(np.concatenate(losses).astype(float), lengths)
        scores.signatures[key] = f"order:left-to-right|refs:{len(texts)}|ids:{ids}"
    return scores
