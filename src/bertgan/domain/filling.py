"""Turning texts with gaps into rows for a sampling method, and drawn rows back into texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bertgan.domain.layout import FIRST, framed
from bertgan.domain.sampling.infill import ANY, PIECE, WORD
from bertgan.domain.sampling.run import SampledRow
from bertgan.domain.sampling.state import Row
from bertgan.domain.text import words
from bertgan.domain.text.gaps import Gapped
from bertgan.domain.text.given import as_given
from bertgan.domain.text.matching import folded
from bertgan.ports.text import Writer

# The text after a gap is encoded behind one of these: the first that does not merge with it.
_LEADS = ("q", "1", "!")


@dataclass(frozen=True)
class Fill:
    """A text with its gaps filled."""

    #: The index of its source among the texts given, from 0.
    source: int
    #: The whole text. Every character outside the gaps is as in the source.
    text: str
    #: The text that went into each gap.
    gaps: tuple[str, ...]
    #: The natural log-probability of its least likely new token, when that was last drawn.
    #: It is 0 if there was no gap.
    log_prob: float


@dataclass(frozen=True)
class Template:
    """A text with gaps, as the model sees it."""

    gapped: Gapped
    row: Row
    #: The sites of each gap.
    sites: list[range]


@dataclass(frozen=True)
class Draft:
    """A template whose gaps have been drawn, as token ids."""

    template: Template
    drawn: SampledRow
    tokenizer: Writer
    #: The user's own spelling of some tokens.
    listed: Mapping[int, str]

    @property
    def drawn_sites(self) -> list[int]:
        """The sites of the gaps, without those of included words."""
        included = {site for word in self.drawn.given for site in word}
        return sorted(self.template.row.free.keys() - included)

    @cached_property
    def fill(self) -> Fill:
        template, ids = self.template, self.drawn.ids
        given = {range(n, n + 1): w for n in self.drawn_sites if (w := self.listed.get(ids[n]))}
        given |= self.drawn.given
        gaps = tuple(as_given(self.tokenizer, ids, sites, given) for sites in template.sites)
        pieces = zip(template.gapped.parts, (*gaps, ""), strict=True)
        text = "".join(part + gap for part, gap in pieces)
        return Fill(template.row.numbers[0], text, gaps, float(self.drawn.log_probs.min()))

    @property
    def key(self) -> str:
        """The folded text, by which fills are compared: ``Paris`` and ``paris`` are the same."""
        return folded(self.fill.text)


def template(
    tokenizer: Writer, gapped: Gapped, numbers: tuple[int, ...], inner: int = ANY
) -> Template:
    """Encode each part between the gaps separately, so that no text is mistaken for a gap.

    Each gap takes its smallest size. ``numbers`` begins with the text's index. ``inner`` is the
    kind of every site of a gap after its first.
    """
    vocabulary, parts = tokenizer.vocabulary, gapped.parts
    [ids] = tokenizer.encode([parts[0].rstrip()])
    sites, kinds = list[range](), dict[int, int]()
    for (before, after), sizes in zip(pairwise(parts), gapped.sizes, strict=True):
        first, size = FIRST + len(ids), sizes[0]
        sites.append(range(first, first + size))
        kinds[first] = _first_kind(tokenizer, before)
        kinds |= dict.fromkeys(range(first + 1, first + size), inner)
        ids = [*ids, *[vocabulary.mask] * size, *_following(tokenizer, after.rstrip())]
    return Template(gapped, Row(framed(vocabulary, ids), kinds, numbers), sites)


def listed_tokens(tokenizer: Writer, listed: Sequence[str]) -> tuple[dict[int, str], list[str]]:
    """Return the listed words by their token ids, and the words that are not one token."""
    ordinary, plain = tokenizer.vocabulary.ordinary, [folded(word, cased=True) for word in listed]
    found, unusable = dict[int, str](), []
    forms = tokenizer.encode([f" {word}" for word in plain]), tokenizer.encode(plain)
    for word, spaced, bare in zip(listed, *forms, strict=True):
        if len(spaced) == 1 and ordinary[spaced[0]]:
            for token in spaced + bare * bool(len(bare) == 1 and ordinary[bare[0]]):
                found.setdefault(token, word)
        else:
            unusable.append(word)
    return found, unusable


def _first_kind(tokenizer: Writer, before: str) -> int:
    if words.inside_word(before):
        return PIECE
    if words.ends_in_kana(before):
        return ANY
    return WORD if before[-1:].isspace() or tokenizer.spelling.always_spaced else ANY


def _following(tokenizer: Writer, text: str) -> list[int]:
    """Return the ids that a text has after other text. They may differ from its ids alone."""
    for lead in _LEADS:
        alone, together = tokenizer.encode([lead, lead + text])
        if together[: len(alone)] == alone:
            return together[len(alone) :]
    return tokenizer.encode([text])[0]
