"""Finding a text's gaps, which the user marks or which are picked among its words."""

import re
from dataclasses import dataclass
from itertools import pairwise

from bertgan.domain.noise import Stream
from bertgan.domain.text import protected
from bertgan.domain.text.words import UNSPACED_LETTERS, Span, word_spans
from bertgan.errors import BertganError
from bertgan.ports.text import Writer

_MARK = re.compile(r"\[MASK(?:\s*:([^\[\]]*))?\]", re.IGNORECASE)
_GAP = re.compile(f"(?:{_MARK.pattern})+", re.IGNORECASE)
_SIZE = re.compile(r"\s*([1-9][0-9]{0,5})\s*(?:[-\u2013]\s*([1-9][0-9]{0,5})\s*)?")
_RUN_ON = re.compile(f"[{UNSPACED_LETTERS}]")


@dataclass(frozen=True)
class Gapped:
    """A text, cut at its gaps."""

    #: The text before, between and after the gaps.
    parts: list[str]
    #: The numbers of tokens that each gap may have.
    sizes: list[range]


def marked(text: str) -> Gapped:
    """Parse a text's gaps: ``[MASK]`` is one token, ``[MASK:3]`` three, ``[MASK:1-3]`` up to three.

    Adjacent marks form one gap.

    >>> marked("a [MASK] b[MASK:1-2][MASK].")
    Gapped(parts=['a ', ' b', '.'], sizes=[range(1, 2), range(2, 4)])
    """
    gaps, sizes = list(_GAP.finditer(text)), []
    for gap in gaps:
        least, most = map(sum, zip(*map(_limits, _MARK.finditer(gap[0])), strict=True))
        sizes.append(range(least, most + 1))
    return cut(text, [gap.span() for gap in gaps], sizes)


def mark(sizes: range) -> str:
    """Return a gap as a user writes it."""
    return f"[MASK:{sizes[0]}-{sizes[-1]}]" if len(sizes) > 1 else f"[MASK:{sizes[0]}]"


def picked(tokenizer: Writer, text: str, share: float, stream: Stream) -> Gapped:
    """Replace this share of the words, and at least one, with gaps of one token.

    Figures and markup are left alone.
    """
    spans = maskable(tokenizer, text, *tokenizer.located(text))
    spans = protected.outside(spans, [*protected.markup(text), *protected.figures(text)])
    chosen = sorted(stream.permutation(len(spans))[: max(1, round(share * len(spans)))])
    return cut(text, [spans[number] for number in chosen], [range(1, 2)] * len(chosen))


def maskable(tokenizer: Writer, text: str, ids: list[int], tokens: list[Span]) -> list[Span]:
    """Return the spans of a text's words or, in a script without spaces, of its tokens."""
    # Some vocabularies, such as a protein model's, have no spaces at all.
    spaceless = not tokenizer.spelling.after_space[tokenizer.vocabulary.ordinary].any()
    ends = {end for _, end in tokens if spaceless or _RUN_ON.search(text, end - 1, end + 1)}
    spans = [
        span
        for start, stop in word_spans(text)
        for span in pairwise([start, *(n for n in range(start + 1, stop) if n in ends), stop])
    ]
    # One unknown token may stand for a whole sentence of a script that the model lacks.
    unknown = (
        span for n, span in zip(ids, tokens, strict=True) if n == tokenizer.vocabulary.unknown
    )
    return protected.outside(spans, (span for span in unknown if _RUN_ON.search(text, *span)))


def cut(text: str, spans: list[Span], sizes: list[range]) -> Gapped:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return Gapped([text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)], sizes)


def _limits(mark: re.Match[str]) -> tuple[int, int]:
    size = _SIZE.fullmatch("1" if mark[1] is None else mark[1])
    if not size or int(size[1]) > int(size[2] or size[1]):
        raise BertganError(
            f"{mark[0]:.40} is not a gap that can be filled. Write [MASK] for one token, [MASK:3] "
            "for three, or [MASK:1-3] for one to three."
        )
    return int(size[1]), int(size[2] or size[1])
