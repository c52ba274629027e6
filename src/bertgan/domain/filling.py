"""Texts with gaps, as rows for a sampling method, and the drawn rows as texts again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bertgan.domain.layout import FIRST, framed
from bertgan.domain.sampling.infill import ANY, PIECE, WORD
from bertgan.domain.sampling.run import Drawn
from bertgan.domain.sampling.state import Row
from bertgan.domain.text import words
from bertgan.domain.text.gaps import Gapped
from bertgan.domain.text.given import as_given
from bertgan.domain.text.matching import folded
from bertgan.ports import Writer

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
    sites: list[range]

    def filled(self, tokenizer: Writer, drawn: Drawn, listed: Mapping[int, str]) -> Fill:
        """``listed`` has the user's own spelling of some tokens."""
        drawn_sites = self.row.free.keys() - {site for word in drawn.given for site in word}
        given = {range(n, n + 1): word for n in drawn_sites if (word := listed.get(drawn.ids[n]))}
        given |= drawn.given
        gaps = tuple(as_given(tokenizer, drawn.ids, sites, given) for sites in self.sites)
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
    sites, kinds = list[range](), dict[int, int]()
    for (before, after), sizes in zip(pairwise(parts), gapped.sizes, strict=True):
        first, size = FIRST + len(ids), sizes[0]
        sites.append(range(first, first + size))
        kinds[first] = _first_kind(tokenizer, before)
        kinds |= dict.fromkeys(range(first + 1, first + size), inner)
        ids = [*ids, *[vocabulary.mask] * size, *_following(tokenizer, after.rstrip())]
    return Template(gapped, Row(framed(vocabulary, ids), kinds, numbers), sites)


def listed_tokens(tokenizer: Writer, listed: Sequence[str]) -> tuple[dict[int, str], list[str]]:
    """By their tokens, the words of the list; and those that are not one token."""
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
    """The ids of a text that follows another, which are not those that it has alone."""
    for lead in _LEADS:
        alone, together = tokenizer.encode([lead, lead + text])
        if together[: len(alone)] == alone:
            return together[len(alone) :]
    return tokenizer.encode([text])[0]
