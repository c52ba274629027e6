"""How well a masked language model predicts held-out text."""

from collections.abc import Mapping, Sequence

import numpy as np

from bertgan.adapters.metrics.counts import checksum
from bertgan.domain.asking import Reader
from bertgan.domain.bound import per_token, sentence_bounds
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.ports import Scores

# A small set is masked several times, up to about this many passes or tokens in all.
_PASSES, _TOKENS, _MOST_DRAWS = 2000, 100_000, 8
# No trial's seed is used, so that every model meets the same masks.
_MASKS = Stream(0, "bound")


def bound_scores(read: Reader, held_out: Mapping[str, Sequence[list[int]]], mask: int) -> Scores:
    """``perplexity_bound/NAME`` for each set of rows, which have their start and end tokens."""
    errors = dict[str, float]()
    scores = Scores(errors=errors)
    for name, rows in held_out.items():
        room = min(_PASSES // len(rows), _TOKENS // sum(map(len, rows)))
        key, draws = f"perplexity_bound/{name}", int(np.clip(room, 1, _MOST_DRAWS))
        bounds = sentence_bounds(read, rows, mask, draws, _MASKS)
        scores.values[key], errors[key] = per_token(bounds, np.array(list(map(len, rows))) - FRAME)
        scores.signatures[key] = (
            f"order:any|length:given|masks:{draws}|refs:{len(rows)}|ids:{checksum(map(str, rows))}"
        )
    return scores
