"""Where a text's gaps are: marked by the user, or picked among its words."""

import re
from dataclasses import dataclass

from bertgan.domain.noise import Stream
from bertgan.domain.text.words import word_spans

_MARK = r"\[MASK(?::([1-9]\d{0,5}))?\]"
_GAP = re.compile(f"(?:{_MARK})+", re.IGNORECASE)


@dataclass(frozen=True)
class Gapped:
    """A text, cut at its gaps."""

    #: The text before, between and after them.
    parts: list[str]
    #: The tokens in each.
    sizes: list[int]


def marked(text: str) -> Gapped:
    """``[MASK]`` is one token and ``[MASK:3]`` three. Marks that touch are one gap.

    >>> marked("a [MASK] b[MASK:2][MASK].")
    Gapped(parts=['a ', ' b', '.'], sizes=[1, 3])
    """
    gaps = list(_GAP.finditer(text))
    sizes = [sum(int(n or 1) for n in re.findall(_MARK, gap[0], re.IGNORECASE)) for gap in gaps]
    return _cut(text, [gap.span() for gap in gaps], sizes)


def picked(text: str, share: float, stream: Stream) -> Gapped:
    """A gap of one token for this share of the words, and for at least one."""
    spans = list(word_spans(text))
    chosen = sorted(stream.permutation(len(spans))[: max(1, round(share * len(spans)))])
    return _cut(text, [spans[number] for number in chosen], [1] * len(chosen))


def _cut(text: str, spans: list[tuple[int, int]], sizes: list[int]) -> Gapped:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return Gapped([text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)], sizes)
