"""Filling gaps: Gibbs sampling over some sites of a text, while the rest stays as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bertgan.domain import words
from bertgan.domain.batching import pad
from bertgan.domain.gaps import Gapped
from bertgan.domain.noise import Stream
from bertgan.domain.plans import strided
from bertgan.ports import Chains, Floats, Ints, Phase, Plan, Sampler, Writer

# How often each site is drawn. Only the first draws see other gaps as masks.
_SWEEPS = 4
STRIDE = 5
# What may stand at a site: a token that begins a word, one that goes on a word, or either.
_WORD, _PIECE, _ANY = range(3)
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

    source: int
    gapped: Gapped
    ids: list[int]
    #: For each gap, its sites.
    sites: list[range]
    #: For each of those sites, what may stand there.
    kinds: dict[int, int]


def template(tokenizer: Writer, source: int, gapped: Gapped) -> Template:
    """Each part between the gaps is encoded alone, so no text can be taken for a gap."""
    vocabulary, parts = tokenizer.vocabulary, gapped.parts
    ids = [vocabulary.start, *tokenizer.encode([parts[0].rstrip()])[0]]
    sites, kinds = list[range](), dict[int, int]()
    for (before, after), size in zip(pairwise(parts), gapped.sizes, strict=True):
        sites.append(range(len(ids), len(ids) + size))
        kinds |= dict.fromkeys(sites[-1], _ANY)
        if words.inside_word(before):
            kinds[len(ids)] = _PIECE
        elif before[-1:].isspace() or tokenizer.spelling.always_spaced:
            kinds[len(ids)] = _WORD
        ids += [vocabulary.mask] * size + _following(tokenizer, after.rstrip())
    return Template(source, gapped, [*ids, vocabulary.end], sites, kinds)


def listed_tokens(tokenizer: Writer, listed: Sequence[str]) -> tuple[NDArray[np.bool_], list[str]]:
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


@dataclass(frozen=True)
class Filler:
    """A model with its settings for filling."""

    sampler: Sampler
    tokenizer: Writer
    top_k: int
    temperature: float
    #: ``[tokens]``: the only ones that may be drawn.
    allowed: NDArray[np.bool_]
    #: Whether those are a list of whole words.
    listed: bool

    def __call__(
        self, stream: Stream, templates: Sequence[Template], copies: Sequence[int]
    ) -> list[Fill]:
        """A fill of each template. It depends on its source and its copy's number alone."""
        start = pad([each.ids for each in templates], self.tokenizer.vocabulary.pad)
        chains = Chains(start.ids, np.zeros(start.ids.shape, np.float32))
        rows = np.array([[each.source for each in templates], copies])[..., None, None]
        for sweep in range(_SWEEPS):
            for kind, sites in self._sites(templates, again=sweep > 0):
                steps = sites.shape[1]
                keys = stream.split("tokens").keys(*rows, sweep, sites)
                phase = Phase(sites, keys, np.full(steps, self.temperature), self.top_k)
                plan = Plan(start, self.tokenizer.vocabulary.mask, self._allowed[kind], (phase,))
                chains = self.sampler.run(plan, chains, 0, steps)
        return list(map(self._fill, templates, chains.ids, chains.log_probs))

    @cached_property
    def _allowed(self) -> dict[int, NDArray[np.bool_]]:
        spelling = self.tokenizer.spelling
        visible = self.allowed & spelling.visible
        word, piece = visible & spelling.after_space, visible & ~spelling.after_space
        return {_WORD: word, _PIECE: piece if piece.any() else visible, _ANY: visible}

    def _sites(self, templates: Sequence[Template], again: bool) -> Iterator[tuple[int, Ints]]:
        """For each kind of site, one sweep's ``[texts, steps, sites]``."""
        kinds = [self._kinds(each) for each in templates]
        for kind in _WORD, _PIECE, _ANY:
            # A lone site is drawn once, since nothing around it changes.
            rows = [
                [site for site in row if row[site] == kind and (len(row) > 1 or not again)]
                for row in kinds
            ]
            if any(rows):
                table = pad([[-1, *row] for row in rows], -1)
                steps = min(STRIDE, max(map(len, rows)))
                places = strided(np.full(len(rows), STRIDE), table.lengths - 1, steps)
                yield kind, table.ids[np.arange(len(rows))[:, None, None], np.maximum(places, 0)]

    def _kinds(self, template: Template) -> dict[int, int]:
        inner = (site for sites in template.sites for site in sites[1:])
        return template.kinds | (dict.fromkeys(inner, _WORD) if self.listed else {})

    def _fill(self, template: Template, ids: Ints, log_probs: Floats) -> Fill:
        gaps = tuple(self.tokenizer.write(ids[sites].tolist()) for sites in template.sites)
        pieces = zip(template.gapped.parts, (*gaps, ""), strict=True)
        text = "".join(part + gap for part, gap in pieces)
        return Fill(template.source, text, gaps, float(log_probs.min()))


def _following(tokenizer: Writer, text: str) -> list[int]:
    """The ids of a text that follows another, which are not those that it has alone."""
    for lead in _LEADS:
        alone, together = tokenizer.encode([lead, lead + text])
        if together[: len(alone)] == alone:
            return together[len(alone) :]
    return tokenizer.encode([text])[0]
