"""Sampling texts that include some words and exclude others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import clip_temperature, gumbel_scores, outside_nucleus
from bertgan.domain.sampling.run import ProgressCallback, RowSampler, Runner, SampledRow
from bertgan.domain.sampling.state import Row
from bertgan.domain.steering.placing import PhrasePlacer
from bertgan.domain.text.given import Given
from bertgan.errors import BertganError
from bertgan.ports.text import Bools, Floats, Ints


@dataclass(frozen=True)
class WordConstraints:
    """Places the required phrases, samples around them, and then repairs each fault.

    A fault is a subword token that extends a required word, or an excluded word that spans several
    tokens. The runner must already ban the excluded words that are one token.
    """

    runner: Runner
    #: The runner itself, or a wrapper around it.
    draw: RowSampler
    placing: PhrasePlacer
    #: The phrases placed in the rows being sampled, keyed by ``Row.numbers``. This class fills it
    #: in, so that a guide can read the texts with the user's spelling.
    current_spellings: dict[tuple[int, ...], Given]

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: ProgressCallback | None = None
    ) -> list[SampledRow]:
        read = Reader(self.runner.models.masked, self.runner.batches)
        gapped = [row for row in rows if row.free]
        placed = self.placing(gapped, read, stream)
        self.current_spellings.clear()
        self.current_spellings.update((row.numbers, given) for row, given in placed)
        found = iter(self.draw([row for row, _ in placed if row.free], stream, advance))
        repaired = (
            self._repair(row, replace(_next_or_unchanged(found, row), given=given), read, stream)
            for row, given in placed
        )
        return [_next_or_unchanged(repaired, row) for row in rows]

    def _repair(self, row: Row, drawn: SampledRow, read: Reader, stream: Stream) -> SampledRow:
        ends = {sites.stop for sites in drawn.given} & row.free.keys()
        while any(faults := self._faults(drawn.ids, row, ends)):
            site = [*faults[0], *faults[1]][0]
            ids = drawn.ids
            counts = list(map(len, faults))
            key = stream.split("mending").keys(*row.numbers, site, *counts)
            spaced = site in ends or self._after_space[ids[site]]
            order = self._ranked_replacements(ids, site, spaced, read, key)
            for token, log_prob in zip(*order, strict=True):
                tried = [*ids[:site], int(token), *ids[site + 1 :]]
                # Removing a subword may expose an excluded phrase, which is repaired next.
                if list(map(len, self._faults(tried, row, ends))) < counts:
                    log_probs = np.where(np.arange(len(ids)) == site, log_prob, drawn.log_probs)
                    drawn = replace(drawn, ids=tried, log_probs=log_probs)
                    break
            else:
                raise BertganError(
                    "Every token that is left spells an excluded word. Exclude fewer."
                )
        return drawn

    def _faults(self, ids: Sequence[int], row: Row, ends: set[int]) -> list[list[int]]:
        """Return two lists of positions to resample.

        The first has the subwords that extend a required word. The second has the first free
        position of each excluded word, because changing a word's start usually gives another word,
        as in "didn't" for "don't", and changing its end does not.
        """
        spelt = ([n for n in sites if n in row.free] for sites in self.placing.excluded.sites(ids))
        pieces = [site for site in sorted(ends) if self.placing.continues_word[ids[site]]]
        return [pieces, [free[0] for free in spelt if free]]

    @property
    def _after_space(self) -> Bools:
        return self.placing.excluded.tokenizer.spelling.after_space

    def _ranked_replacements(
        self, ids: Sequence[int], site: int, spaced: bool, read: Reader, key: Ints
    ) -> tuple[Ints, Floats]:
        """Return the allowed tokens for a position and their log-probabilities, in sampled order.

        The order is that of sampling without replacement, with the top-k and top-p tokens first.
        """
        draws = self.runner.draws
        masked = [*ids[:site], draws.vocabulary.mask, *ids[site + 1 :]]
        [([tokens], [log_probs])] = read([Question(masked, [site], [0])], len(draws.allowed))
        allowed = draws.allowed[tokens[:-1]]
        tokens, log_probs = tokens[:-1][allowed], log_probs[:-1][allowed]
        temperature = clip_temperature(draws.temperature)
        scores = gumbel_scores(log_probs, tokens.astype(np.int32), key[0], temperature)
        # A gap's first token is written with the gap's spacing, so a replacement must match it.
        wrong_spacing = self._after_space[tokens] != spaced
        nucleus_size = (
            ~outside_nucleus(log_probs[: draws.cut.top_k], temperature, draws.cut.top_p)
        ).sum()
        order = np.lexsort((-scores, np.arange(len(tokens)) >= nucleus_size, wrong_spacing))
        return tokens[order], log_probs[order]


def _next_or_unchanged(drawn: Iterator[SampledRow], row: Row) -> SampledRow:
    """Return the next sampled row, or ``row`` itself if it had no free position to sample."""
    return (
        next(drawn) if row.free else SampledRow(list(row.ids), np.zeros(len(row.ids)), row.numbers)
    )
