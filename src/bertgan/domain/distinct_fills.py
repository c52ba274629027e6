"""Replacing a text's repeated fills with new ones.

Drawing again would seldom help, since a fill repeats because it is likely. So one token of a fill
is masked, and the model's other candidates for it are drawn without replacement (the Gumbel-top-k
trick). Each new fill can be changed in the same way, until there are enough or none is left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.filling import Draft
from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.draw import clip_temperature, gumbel_scores
from bertgan.domain.sampling.infill import Infill
from bertgan.domain.sampling.state import DrawOptions
from bertgan.domain.steering.placing import PhrasePlacer
from bertgan.ports.text import Bools, Floats, Ints

# Each answer holds the whole vocabulary, so only this many are in memory at once.
_QUESTIONS_AT_ONCE = 64


@dataclass(frozen=True)
class Alternatives:
    """Finds new fills that differ in one token from a known fill, and obey the same steering."""

    reader: Reader
    infill: Infill
    draws: DrawOptions
    placing: PhrasePlacer
    #: The guide or the discriminator, if there is one. It gives each text a log-weight.
    score: Callable[[list[str]], Floats] | None
    #: How many alternatives are scored for each one that is kept.
    candidates: int

    def __call__(
        self, known: Sequence[Draft], count: int, top_k: int, stream: Stream
    ) -> list[Draft]:
        """Return up to ``count`` new fills. The known fills are varied in their order."""
        queue, seen, found = list(known), {each.key for each in known}, list[Draft]()
        asked = set[Question]()
        while queue and (missing := count - len(found)):
            parents, queue = queue[:missing], queue[missing:]
            stream = stream.split("next")
            options = self._options(parents, asked, top_k, stream)
            chosen = self._chosen(_unseen(options, seen), missing, stream)
            found, queue = found + chosen, queue + chosen
        return found

    def _options(
        self, parents: Sequence[Draft], asked: set[Question], top_k: int, stream: Stream
    ) -> Iterator[Draft]:
        """Yield the parents with one token changed, in an order drawn by its probability."""
        places = list[tuple[Draft, int, Question]]()
        for parent in parents:
            ids = parent.drawn.ids
            for site in parent.drawn_sites:
                masked = (*ids[:site], self.draws.vocabulary.mask, *ids[site + 1 :])
                if (question := Question(masked, (site,), (0,))) not in asked:
                    asked.add(question)
                    places.append((parent, site, question))
        temperature, options = clip_temperature(self.draws.temperature), []
        for number, (tokens, log_probs) in enumerate(self._ranked([each[2] for each in places])):
            parent, site, _ = places[number]
            best = np.flatnonzero(self._allowed_at(parent, site)[tokens])[:top_k]
            tokens, log_probs = tokens[best].astype(np.int32), log_probs[best]
            [scores] = gumbel_scores(log_probs, tokens, stream.keys(number), temperature)
            rows = zip(scores.tolist(), tokens.tolist(), log_probs.tolist(), strict=True)
            options += [(-score, number, token, log_prob) for score, token, log_prob in rows]
        for _, number, token, log_prob in sorted(options):
            parent, site, _ = places[number]
            ids, log_probs = list(parent.drawn.ids), parent.drawn.log_probs.copy()
            ids[site], log_probs[site] = token, log_prob
            excluded = (each for sites in self.placing.excluded.sites(ids) for each in sites)
            if parent.template.row.free.keys().isdisjoint(excluded):
                yield replace(parent, drawn=replace(parent.drawn, ids=ids, log_probs=log_probs))

    def _ranked(self, questions: Sequence[Question]) -> Iterator[tuple[Ints, Floats]]:
        """Yield every token and its log-probability for each question, likeliest first."""
        for first in range(0, len(questions), _QUESTIONS_AT_ONCE):
            some = questions[first : first + _QUESTIONS_AT_ONCE]
            for [tokens], [log_probs] in self.reader(some, len(self.draws.allowed)):
                yield tokens[:-1], log_probs[:-1]  # the last is the question's own token

    def _allowed_at(self, draft: Draft, site: int) -> Bools:
        allowed = self.infill.allowed_for_kind(self._allowed, draft.template.row.free[site])
        if any(word.stop == site for word in draft.drawn.given):
            return allowed & ~self.placing.continues_word  # it would extend an included word
        return allowed

    @cached_property
    def _allowed(self) -> Bools:
        excluded = self.placing.excluded
        return self.draws.allowed & ~excluded.tokens() if excluded.phrases else self.draws.allowed

    def _chosen(self, options: Iterator[Draft], count: int, stream: Stream) -> list[Draft]:
        """Take the first options or, with a scorer, draw among them by their weights."""
        if self.score is None:
            return list(islice(options, count))
        chosen = list[Draft]()
        while pool := list(islice(options, (count - len(chosen)) * self.candidates)):
            noise = gumbel(stream.split("chosen").keys(), np.arange(len(pool), dtype=np.int32))
            scores = self.score([each.fill.text for each in pool]) + noise
            best = np.argsort(-scores, kind="stable")[: count - len(chosen)]
            chosen += [pool[number] for number in best if scores[number] > -np.inf]
        return chosen


def _unseen(drafts: Iterator[Draft], seen: set[str]) -> Iterator[Draft]:
    for draft in drafts:
        if draft.key not in seen:
            seen.add(draft.key)
            yield draft
