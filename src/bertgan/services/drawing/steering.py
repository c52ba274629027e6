"""From the steering arguments of ``generate`` and ``fill`` to something that draws."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bertgan.adapters.models.classifier import discriminator_odds
from bertgan.domain.sampling.plans import Planned
from bertgan.domain.sampling.run import Drawer, Runner
from bertgan.domain.steering.metropolis import Metropolis
from bertgan.domain.steering.particles import Particles
from bertgan.domain.steering.placing import Placing
from bertgan.domain.steering.resampling import Resampling
from bertgan.domain.steering.scorer import Scorer
from bertgan.domain.steering.wording import Wording, pattern_of
from bertgan.errors import BertganError
from bertgan.ports import Bools, Floats
from bertgan.requests import Steered
from bertgan.services.drawing.prose import ProseRules
from bertgan.services.loaded import LoadedModel

_CANDIDATES, _MOST_WORDS = 8, 50
# Particles are scored after every few steps, and so cost a little more than candidates.
_PARTICLES, _STEPS_BETWEEN_SCORES = 6, 5
# A classifier's or a discriminator's strength, by how it steers. The last keeps the best candidate.
_FOR_PARTICLES, _FOR_METROPOLIS, _FOR_RESAMPLING = 4.0, 2.0, 1000.0


@dataclass(frozen=True)
class Steering:
    """What the caller wants of the samples. Each part is checked when it is first needed."""

    model: LoadedModel
    request: Steered

    @cached_property
    def placing(self) -> Placing:
        """Of the words to include, the longest first, while it has the most room."""
        tokenizer, wanted = self.model.tokenizer, _listed(self.request.include, "include")
        if len(wanted) > _MOST_WORDS:
            raise BertganError(
                f"There are {len(wanted)} words to include. Give up to {_MOST_WORDS}."
            )
        rows = tokenizer.encode([f" {word}" for word in wanted])
        for word, ids in zip(wanted, rows, strict=True):
            if not ids or tokenizer.vocabulary.unknown in ids:
                raise BertganError(f"This model has no tokens for {word!r}, so cannot include it.")
            if self._excluded.search(tokenizer.write(ids)):
                raise BertganError(f"{word!r} is both included and excluded. Give it only once.")
        if not (rows or self._unwanted):
            return Placing([], np.zeros_like(tokenizer.vocabulary.ordinary))
        spelling = tokenizer.spelling
        joins = spelling.lettered & ~spelling.after_space & tokenizer.vocabulary.ordinary
        return Placing(sorted(rows, key=len, reverse=True), joins)

    @cached_property
    def judges(self) -> list[Callable[[list[str]], Floats]]:
        """Each gives a score to every text. This loads their models."""
        found: list[Callable[[list[str]], Floats]] = []
        if isinstance(self.request.guide, str):
            name, colon, label = self.request.guide.rpartition(":")
            found.append(self.model.labeller(name if colon else label).odds(label if colon else ""))
        elif callable(self.request.guide):
            found.append(_checked(self.request.guide))
        if self.request.discriminator is not None:
            found.append(discriminator_odds(self.request.discriminator, self.model.labeller))
        return found

    def around(
        self,
        runner: Runner,
        text: Callable[[Sequence[int], Sequence[int]], str],
        chain: bool,
        prose: ProseRules | None = None,
    ) -> Drawer:
        """The runner, steered. ``text`` writes a row out, from its ids and its numbers.

        ``chain`` says whether the method draws every site many times, and so can be guided as it
        goes.
        """

        def score(rows: Sequence[Sequence[int]], numbers: Sequence[Sequence[int]]) -> Floats:
            texts = list(map(text, rows, numbers))
            distinct = {each: n for n, each in enumerate(dict.fromkeys(texts))}
            total: Floats = np.sum([judge(list(distinct)) for judge in self.judges], 0)
            return strength * total[[distinct[each] for each in texts]]

        stepwise = chain and self.request.discriminator is None
        strength = self._strength(stepwise)
        if self.judges and stepwise:
            runner = _guided(runner, score, int(self.request.candidates or _PARTICLES))
        if worded := self.placing.words or self._unwanted:
            runner = self._forbidding(runner)
        draw = prose.around(runner) if prose else runner
        if worded:
            surfaces = self.model.tokenizer.surfaces
            draw = Wording(runner, draw, self.placing, self._excluded, surfaces)
        if self.judges and not stepwise:
            return Resampling(draw, score, int(self.request.candidates or _CANDIDATES))
        return draw

    def _strength(self, stepwise: bool) -> float:
        if self.request.strength is not None:
            return float(self.request.strength)
        if callable(self.request.guide):
            return 1.0  # a function's scores are on the scale that its author chose
        if not stepwise:
            return _FOR_RESAMPLING
        return _FOR_METROPOLIS if self.request.candidates == 1 else _FOR_PARTICLES

    @cached_property
    def _unwanted(self) -> list[str]:
        """As they were given, and as the model writes them, which may be without accents."""
        tokenizer, given = self.model.tokenizer, _listed(self.request.exclude, "exclude")
        return [*given, *filter(None, map(tokenizer.write, tokenizer.encode(given)))]

    @cached_property
    def _excluded(self) -> re.Pattern[str]:
        return pattern_of(self._unwanted)

    def _forbidding(self, runner: Runner) -> Runner:
        surfaces, draws = self.model.tokenizer.surfaces, runner.draws
        spelt = (text.startswith(" ") and self._excluded.fullmatch(text[1:]) for text in surfaces)
        free: Bools = ~np.array(list(map(bool, spelt)))
        if not (allowed := draws.allowed & free).any():
            raise BertganError("Every word that could be drawn is excluded. Exclude fewer.")
        return replace(runner, draws=replace(draws, allowed=allowed))


def _guided(runner: Runner, score: Scorer, chains: int) -> Runner:
    if chains == 1:
        return replace(runner, models=Metropolis(runner.models.masked, score))
    if isinstance(method := runner.method, Planned):
        method = replace(method, slice_steps=_STEPS_BETWEEN_SCORES)
    batches = replace(runner.batches, size=max(1, runner.batches.size // chains))
    return replace(runner, method=Particles(method, score, chains), batches=batches)


def _listed(words: Sequence[str], name: str) -> list[str]:
    listed = [" ".join(w.split()) for w in words]
    if not all(listed):
        raise BertganError(f"A word to {name} is empty. Give a word or a phrase.")
    return list(dict.fromkeys(listed))


def _checked(guide: Callable[[list[str]], Any]) -> Callable[[list[str]], Floats]:
    def scores(texts: list[str]) -> Floats:
        found = guide(texts)
        try:
            values = np.array([float(value) for value in found])
        except (TypeError, ValueError):
            values = np.zeros(0)
        if len(values) != len(texts) or not (values < np.inf).all():
            raise BertganError(
                f"The guide is given a list of texts, and must return a number for each. For "
                f"{len(texts)} texts it returned {found!r:.200}."
            )
        return values

    return scores
