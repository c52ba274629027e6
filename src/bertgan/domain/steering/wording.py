"""Samples that have some words, and lack others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.layout import TEXT, Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import beyond, bounded, perturbed
from bertgan.domain.sampling.run import Advance, Drawer, Drawn, Runner
from bertgan.domain.sampling.state import Row
from bertgan.domain.steering.placing import Placing
from bertgan.domain.text import words
from bertgan.errors import BertganError
from bertgan.ports import Floats, Ints


def pattern_of(phrases: Sequence[str]) -> re.Pattern[str]:
    """Matches any of them as whole words, in any letter case and with any spaces around marks.

    >>> [bool(pattern_of(["don't"]).search(text)) for text in ("I DON ' T.", "don'ts")]
    [True, False]
    >>> [bool(pattern_of(["a way"]).search(text)) for text in ("a  way", "away")]
    [True, False]
    """
    letter = rf"[^\W{words.RUN_ON}]"

    def one(phrase: str) -> str:
        body, *rest = map(re.escape, parts := words.spaced(phrase).split())
        for left, right, escaped in zip(parts, parts[1:], rest, strict=False):
            two_words = re.fullmatch(letter * 2, left[-1] + right[0])
            body += (r"\s+" if two_words else r"\s*") + escaped
        before = f"(?<!{letter})" if re.match(letter, phrase) else ""
        return before + body + (f"(?!{letter})" if re.match(letter, phrase[-1]) else "")

    return re.compile("|".join(map(one, phrases)) or "(?!)", re.IGNORECASE)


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
    excluded: re.Pattern[str]
    #: What each token adds to a text that it follows.
    surfaces: Sequence[str]

    def __call__(
        self, rows: Sequence[Row], stream: Stream, advance: Advance | None = None
    ) -> list[Drawn]:
        read = Reader(self.runner.models.masked, self.runner.batches)
        with_gaps = iter(self.placing([row for row in rows if row.free], read, stream))
        placed = [next(with_gaps) if row.free else row for row in rows]
        found = iter(self.draw([row for row in placed if row.free], stream, advance))
        drawn = [
            next(found) if row.free else Drawn(list(row.ids), np.zeros(len(row.ids)))
            for row in placed
        ]
        return [self._mended(*each, read, stream) for each in zip(rows, placed, drawn, strict=True)]

    def _mended(self, blank: Row, row: Row, drawn: Drawn, read: Reader, stream: Stream) -> Drawn:
        ends = {site + 1 for site in blank.free.keys() - row.free.keys()} & row.free.keys()
        while any(faults := self._faults(drawn.ids, row, ends)):
            site, ids, counts = [*faults[0], *faults[1]][0], drawn.ids, list(map(len, faults))
            key = stream.split("mending").keys(*row.numbers, site, *counts)
            for token, log_prob in zip(*self._in_drawn_order(ids, site, read, key), strict=True):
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
        """The sites of the pieces on included words, and a free site of each excluded word."""
        pieces, spelt = [site for site in sorted(ends) if self.placing.joins[ids[site]]], []
        parts = [self.surfaces[token] for token in ids[TEXT]]
        sites = np.repeat(Layout.of(ids).text, list(map(len, parts)))
        for match in self.excluded.finditer("".join(parts)):
            spelt += [int(s) for s in sites[match.start() : match.end()] if s in row.free][-1:]
        return [pieces, spelt]

    def _in_drawn_order(
        self, ids: Sequence[int], site: int, read: Reader, key: Ints
    ) -> tuple[Ints, Floats]:
        """All the allowed tokens for a site, as drawn without replacement: the top k first."""
        draws = self.runner.draws
        hidden = [*ids[:site], draws.vocabulary.mask, *ids[site + 1 :]]
        [([tokens], [log_probs])] = read([Question(hidden, [site], [0])], len(draws.allowed))
        allowed = draws.allowed[tokens[:-1]]
        tokens, log_probs = tokens[:-1][allowed], log_probs[:-1][allowed]
        temperature = bounded(draws.temperature)
        scores = perturbed(log_probs, tokens.astype(np.int32), key[0], temperature)
        # A piece at the start of a gap would be written as a word of its own.
        joins = self.placing.joins
        misfit = joins[tokens] & ~joins[ids[site]]
        among = (~beyond(log_probs[: draws.cut.top_k], temperature, draws.cut.top_p)).sum()
        order = np.lexsort((-scores, np.arange(len(tokens)) >= among, misfit))
        return tokens[order], log_probs[order]
