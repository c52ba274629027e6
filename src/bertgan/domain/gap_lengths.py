"""Choosing a gap's length, when the user gave a range.

The likeliest fill would favour the shortest gap, since every further token lowers a text's
probability. So the fill is not scored at all. By Bayes's rule, with every length equally likely
beforehand, ``P(length | text) ∝ P(text | length)``, and what a length changes most is how well the
tokens beside the gap fit. The same tokens are scored for every length.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.filling import template
from bertgan.domain.layout import Layout
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import clip_temperature, gumbel_scores
from bertgan.domain.text.gaps import Gapped
from bertgan.ports.text import Floats, Writer


@dataclass(frozen=True)
class LengthChooser:
    """Chooses a text's gap lengths from left to right, with later gaps at their smallest size."""

    reader: Reader
    tokenizer: Writer
    top_k: int
    temperature: float

    def __call__(self, texts: Sequence[Gapped], streams: Sequence[Stream]) -> list[Gapped]:
        """Return the texts with one size for each gap. Each text draws from its own stream."""
        settled = list(texts)
        while unsettled := [n for n, text in enumerate(settled) if _ranges(text)]:
            fits = self.fits([settled[n] for n in unsettled])
            for n, fit in zip(unsettled, fits, strict=True):
                gap = _ranges(settled[n])[0]
                best = np.argsort(-fit, kind="stable")[: self.top_k].astype(np.int32)
                [scores] = gumbel_scores(
                    fit[best], best, streams[n].keys(gap), clip_temperature(self.temperature)
                )
                settled[n] = _sized(settled[n], gap, settled[n].sizes[gap][best[scores.argmax()]])
        return settled

    def fits(self, texts: Sequence[Gapped]) -> list[Floats]:
        """Return log p(the tokens beside the gap), for each size of each text's first range."""
        asked = [
            [self._questions(_sized(text, gap, size), gap) for size in text.sizes[gap]]
            for text in texts
            for gap in _ranges(text)[:1]
        ]
        # Copies of a text ask the same questions.
        distinct = list(dict.fromkeys(each for sizes in asked for some in sizes for each in some))
        answers = zip(distinct, self.reader(distinct, 1), strict=True)
        found = {question: log_probs[0, -1] for question, (_, log_probs) in answers}
        return [
            np.array([sum(found[each] for each in some) for some in sizes], np.float32)
            for sizes in asked
        ]

    def _questions(self, text: Gapped, gap: int) -> list[Question]:
        """Return a question for each token beside the gap, with that token and the gap masked."""
        made, mask = template(self.tokenizer, text, ()), self.tokenizer.vocabulary.mask
        ids, sites = made.row.ids, made.sites[gap]
        return [
            Question((*ids[:site], mask, *ids[site + 1 :]), (site,), (ids[site],))
            for site in (sites.start - 1, sites.stop)
            if site in Layout.of(ids).text and ids[site] != mask
        ]


def _ranges(text: Gapped) -> list[int]:
    return [gap for gap, sizes in enumerate(text.sizes) if len(sizes) > 1]


def _sized(text: Gapped, gap: int, size: int) -> Gapped:
    return replace(text, sizes=[*text.sizes[:gap], range(size, size + 1), *text.sizes[gap + 1 :]])
