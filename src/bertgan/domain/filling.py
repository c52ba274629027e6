"""Texts with gaps, as rows for a sampling method, and the drawn rows as texts again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bertgan.domain.layout import FIRST, framed
from bertgan.domain.sampling.infill import ANY, PIECE, WORD
from bertgan.domain.sampling.run import Drawn
from bertgan.domain.sampling.state import Row
from bertgan.domain.text import words
from bertgan.domain.text.gaps import Gapped
from bertgan.ports import Bools, Writer

# A text after a gap is encoded as if after one of these: the first that does not merge with it.
_LEADS = ("q", "1", "!")


@dataclass(frozen=True)
class Fill:
    """A text with its gaps filled."""

    #: The place of its source among the texts given, from 0.
    source: int
    #: The whole text. Outside the gaps it is its source, to the character.
    text: str
    #: What went into each gap.
    gaps: tuple[str, ...]
    #: The natural log-probability of its least likely new token, when that was last drawn;
    #: 0 if there was no gap.
    log_prob: float


@dataclass(frozen=True)
class Template:
    """A text with gaps, as the model sees it."""

    gapped: Gapped
    row: Row
    #: For each gap, its sites.
    sites: list[slice]

    def filled(self, tokenizer: Writer, drawn: Drawn) -> Fill:
        gaps = tuple(tokenizer.write(drawn.ids[sites]) for sites in self.sites)
        pieces = zip(self.gapped.parts, (*gaps, ""), strict=True)
        text = "".join(part + gap for part, gap in pieces)
        return Fill(self.row.numbers[0], text, gaps, float(drawn.log_probs.min()))


def template(
    tokenizer: Writer, gapped: Gapped, numbers: tuple[int, ...], inner: int = ANY
) -> Template:
    """Each part between the gaps is encoded alone, so no text can be taken for a gap.

    Each gap takes its least size. ``numbers`` begins with the text's own. ``inner`` is the kind
    of each gap's later sites.
    """
    vocabulary, parts = tokenizer.vocabulary, gapped.parts
    [ids] = tokenizer.encode([parts[0].rstrip()])
    sites, kinds = list[slice](), dict[int, int]()
    for (before, after), sizes in zip(pairwise(parts), gapped.sizes, strict=True):
        first, size = FIRST + len(ids), sizes[0]
        sites.append(slice(first, first + size))
        kinds[first] = _first_kind(tokenizer, before)
        kinds |= dict.fromkeys(range(first + 1, first + size), inner)
        ids = [*ids, *[vocabulary.mask] * size, *_following(tokenizer, after.rstrip())]
    return Template(gapped, Row(framed(vocabulary, ids), kinds, numbers), sites)


def listed_tokens(tokenizer: Writer, listed: Sequence[str]) -> tuple[Bools, list[str]]:
    """The tokens that are words of the list, and the words that are not one token."""
    ordinary = tokenizer.vocabulary.ordinary
    allowed, unusable = np.zeros_like(ordinary), []
    forms = tokenizer.encode([f" {word}" for word in listed]), tokenizer.encode(listed)
    for word, spaced, bare in zip(listed, *forms, strict=True):
        if len(spaced) == 1 and ordinary[spaced[0]]:
            allowed[spaced + bare * (len(bare) == 1)] = True
        else:
            unusable.append(word)
    return allowed & ordinary, unusable


def _first_kind(tokenizer: Writer, before: str) -> int:
    if words.inside_word(before):
        return PIECE
    if words.ends_in_kana(before):
        return ANY
    return WORD if before[-1:].isspace() or tokenizer.spelling.always_spaced else ANY


def _following(tokenizer: Writer, text: str) -> list[int]:
    """The ids of a text that follows another, which are not those that it has alone."""
    for lead in _LEADS:
        alone, together = tokenizer.encode([lead, lead + text])
        if together[: len(alone)] == alone:
            return together[len(alone) :]
    return tokenizer.encode([text])[0]
