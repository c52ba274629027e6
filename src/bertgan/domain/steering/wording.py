"""Samples that have some words, and lack others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import beyond, bounded, perturbed
from bertgan.domain.sampling.run import Advance, Drawer, Drawn, Runner
from bertgan.domain.sampling.state import Row
from bertgan.domain.steering.placing import Placing
from bertgan.domain.text.given import Given
from bertgan.errors import BertganError
from bertgan.ports import Bools, Floats, Ints


@dataclass(frozen=True)
class Wording:
    """Places the included words, runs the method around them, and then mends each fault.

    A fault is a piece that goes on an included word, or an excluded word spelt in several tokens.
    The runner must already forbid the excluded words that are one token.
    """

    runner: Runner
    #: The runner, or something around it.
    draw: Drawer
    placing: Placing
    #: Is filled with the words of the rows being drawn, by their numbers, for a guide to read.
    under_way: dict[tuple[int, ...], Given]

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        read = Reader(self.runner.models.masked, self.runner.batches)
        gapped = [row for row in rows if row.free]
        placed = self.placing(gapped, read, stream)
        self.under_way.clear()
        self.under_way.update((row.numbers, given) for row, given in placed)
        found = iter(self.draw([row for row, _ in placed if row.free], stream, advance))
        mended = (
            self._mended(row, replace(_next(found, row), given=given), read, stream)
            for row, given in placed
        )
        return [_next(mended, row) for row in rows]

    def _mended(self, row: Row, drawn: Drawn, read: Reader, stream: Stream) -> Drawn:
        ends = {sites.stop for sites in drawn.given} & row.free.keys()
        while any(faults := self._faults(drawn.ids, row, ends)):
            site, ids, counts = [*faults[0], *faults[1]][0], drawn.ids, list(map(len, faults))
            key = stream.split("mending").keys(*row.numbers, site, *counts)
            spaced = site in ends or self._after_space[ids[site]]
            order = self._in_drawn_order(ids, site, spaced, read, key)
            for token, log_prob in zip(*order, strict=True):
                tried = [*ids[:site], int(token), *ids[site + 1 :]]
                # Taking a piece off a word may lay bare an excluded phrase, which is mended next.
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
        """The sites of the pieces on included words, and the first free one of each excluded word.

        Another start usually makes another word, as in "didn't" for "don't". Another end does not.
        """
        spelt = ([n for n in sites if n in row.free] for sites in self.placing.excluded.sites(ids))
        pieces = [site for site in sorted(ends) if self.placing.joins[ids[site]]]
        return [pieces, [free[0] for free in spelt if free]]

    @property
    def _after_space(self) -> Bools:
        return self.placing.excluded.tokenizer.spelling.after_space

    def _in_drawn_order(
        self, ids: Sequence[int], site: int, spaced: bool, read: Reader, key: Ints
    ) -> tuple[Ints, Floats]:
        """All the allowed tokens for a site, as drawn without replacement: the top k first."""
        draws = self.runner.draws
        hidden = [*ids[:site], draws.vocabulary.mask, *ids[site + 1 :]]
        [([tokens], [log_probs])] = read([Question(hidden, [site], [0])], len(draws.allowed))
        allowed = draws.allowed[tokens[:-1]]
        tokens, log_probs = tokens[:-1][allowed], log_probs[:-1][allowed]
        temperature = bounded(draws.temperature)
        scores = perturbed(log_probs, tokens.astype(np.int32), key[0], temperature)
        # A gap's first token is written with the gap's own spacing, so it must have the same.
        misfit = self._after_space[tokens] != spaced
        among = (~beyond(log_probs[: draws.cut.top_k], temperature, draws.cut.top_p)).sum()
        order = np.lexsort((-scores, np.arange(len(tokens)) >= among, misfit))
        return tokens[order], log_probs[order]


def _next(drawn: Iterator[Drawn], row: Row) -> Drawn:
    """A row with no free site was not sent to be drawn."""
    return next(drawn) if row.free else Drawn(list(row.ids), np.zeros(len(row.ids)), row.numbers)
