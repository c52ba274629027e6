"""From the steering arguments of ``generate`` and ``fill`` to something that draws."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.models.classifier import load_discriminator
from bertgan.domain.labels import one_each
from bertgan.domain.layout import framed
from bertgan.domain.sampling.plans import Planned
from bertgan.domain.sampling.run import Drawer, Drawn, Runner, Scorer
from bertgan.domain.steering.excluding import Excluded
from bertgan.domain.steering.metropolis import Metropolis
from bertgan.domain.steering.particles import InBatches, Particles
from bertgan.domain.steering.placing import Placing
from bertgan.domain.steering.resampling import Insisting, Resampling
from bertgan.domain.steering.wording import Wording
from bertgan.domain.text.given import Given
from bertgan.domain.text.matching import Phrases, folded
from bertgan.errors import BertganError
from bertgan.paths import expanded
from bertgan.ports import Floats
from bertgan.requests import Function, Steered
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
        encoded = tokenizer.encode([f" {folded(word, cased=True)}" for word in wanted])
        found, excluded = dict(zip(wanted, encoded, strict=True)), self._excluded
        for word, ids in found.items():
            if not ids or tokenizer.vocabulary.unknown in ids:
                raise BertganError(f"This model has no tokens for {word!r}, so cannot include it.")
            if excluded.sites(framed(tokenizer.vocabulary, ids)):
                raise BertganError(f"{word!r} is both included and excluded. Give it only once.")
        wanted.sort(key=lambda word: -len(found[word]))
        return Placing([found[word] for word in wanted], wanted, excluded)

    @cached_property
    def judges(self) -> list[Callable[[list[str]], Floats]]:
        """Each gives a score to every text. This loads their models."""
        found = [] if self.request.guide is None else [guide_of(self.model, self.request.guide)]
        if (folder := self.request.discriminator) is not None:
            found.append(load_discriminator(folder, self.model.labeller).scorer())
        return found

    def around(
        self,
        runner: Runner,
        text: Callable[[Drawn], str],
        chain: bool,
        prose: ProseRules | None = None,
    ) -> Drawer:
        """The runner, steered. ``text`` writes a row out.

        ``chain`` says whether the method draws every site many times, and so can be guided as it
        goes.
        """
        stepwise = chain and self.request.discriminator is None
        under_way: dict[tuple[int, ...], Given] = {}
        count, strength = self.copies(chain), self.strength(stepwise)

        def score(rows: Sequence[Drawn]) -> Floats:
            texts = [text(replace(r, given=r.given or under_way.get(r.numbers, {}))) for r in rows]
            distinct = {each: n for n, each in enumerate(dict.fromkeys(texts))}
            total: Floats = np.sum([judge(list(distinct)) for judge in self.judges], 0)
            return strength * total[[distinct[each] for each in texts]]

        if self.judges and stepwise:
            runner = _guided(runner, score, count)
        if self._excluded.phrases:
            runner = self._forbidding(runner)
        draw = prose.around(runner) if prose else runner
        if self.placing.words or self._excluded.phrases:
            draw = Wording(runner, draw, self.placing, under_way)
        if self.judges and not stepwise:
            draw = Resampling(draw, score, count)
        return Insisting(draw, score) if callable(self.request.guide) else draw

    def copies(self, chain: bool) -> int:
        """How many texts are drawn for each one that is kept."""
        if self.request.guide is None and self.request.discriminator is None:
            return 1
        stepwise = chain and self.request.discriminator is None
        if self.request.candidates == 1 and not stepwise:
            raise BertganError(
                "With one candidate there is nothing to choose from, so the texts would not be "
                "steered. Give 2 or more. One is enough only for generate with a guide alone, and "
                "the sampler sweep or gibbs."
            )
        return int(self.request.candidates or (_PARTICLES if stepwise else _CANDIDATES))

    def check_among(self, words: Sequence[str]) -> None:
        """Refuses what contradicts a list of the only words that may be written."""
        listed = Phrases(words)
        if stray := [word for word in self.placing.spellings if not listed.cover(word)]:
            raise BertganError(
                f"{stray[0]!r} is to be included, but is not among the only words allowed. Add it "
                "to them, or do not include it."
            )

    def strength(self, stepwise: bool) -> float:
        if self.request.strength is not None:
            return float(self.request.strength)
        if callable(self.request.guide):
            return 1.0  # a function's scores are on the scale that its author chose
        if not stepwise:
            return _FOR_RESAMPLING
        return _FOR_METROPOLIS if self.request.candidates == 1 else _FOR_PARTICLES

    @cached_property
    def _excluded(self) -> Excluded:
        tokenizer, surfaces = self.model.tokenizer, self.model.tokenizer.surfaces
        if tokenizer.protein:  # each residue counts as a word
            surfaces = [f" {residue}" for residue in surfaces]
        return Excluded(unwanted(self.model, self.request.exclude), tokenizer, surfaces)

    def _forbidding(self, runner: Runner) -> Runner:
        allowed = runner.draws.allowed & ~self._excluded.tokens()
        starts = runner.draws.allowed & self.model.tokenizer.spelling.after_space
        if starts.any() and not (allowed & starts).any():
            raise BertganError("Every word that could be drawn is excluded. Exclude fewer.")
        return replace(runner, draws=replace(runner.draws, allowed=allowed))


def guide_of(model: LoadedModel, guide: str | Path | Function) -> Callable[[list[str]], Floats]:
    """Gives a score to every text. This loads a classifier."""
    if not isinstance(guide, str | Path):
        return _checked(guide)
    name, label = _name_and_label(str(guide))
    return model.labeller(name).scorer(label)


def unwanted(model: LoadedModel, words: Sequence[str]) -> Phrases:
    """The words to exclude as given, and as the model reads them, which may be without accents."""
    given = [folded(word, cased=True) for word in _listed(words, "exclude")]
    return Phrases([*given, *map(model.tokenizer.decode, model.tokenizer.encode(given))])


def _guided(runner: Runner, score: Scorer, chains: int) -> Runner:
    if chains == 1:
        return replace(runner, models=Metropolis(runner.models.masked, score))
    if isinstance(method := runner.method, Planned):
        method = replace(method, slice_steps=_STEPS_BETWEEN_SCORES)
    batches = replace(runner.batches, size=max(1, runner.batches.size // chains))
    models = InBatches(runner.models.masked, runner.batches)
    return replace(runner, method=Particles(method, score, chains), models=models, batches=batches)


def _name_and_label(guide: str) -> tuple[str, str]:
    """A label may have colons, and so may a folder's path.

    >>> _name_and_label("me/trec:NUM:date")
    ('me/trec', 'NUM:date')
    """
    cuts = [found.start() for found in re.finditer(r":(?![\\/])|$", guide)]
    # Unlike Path.is_dir, this does not raise for a name that is too long.
    cut = max((n for n in cuts if os.path.isdir(expanded(guide[:n]))), default=cuts[0])  # noqa: PTH112
    return guide[:cut], guide[cut + 1 :]


def _listed(words: Sequence[str], name: str) -> list[str]:
    listed = [" ".join(w.split()) for w in words]
    if not all(listed):
        raise BertganError(f"A word to {name} is empty. Give a word or a phrase.")
    return list(dict.fromkeys(listed))


def _checked(guide: Callable[[list[str]], Any]) -> Callable[[list[str]], Floats]:
    def scores(texts: list[str]) -> Floats:
        values = one_each(found := guide(list(texts)), len(texts))
        if values is None or values.shape[1] != 1 or values.dtype.kind == "U":
            values = np.array([np.nan])
        if not (values < np.inf).all():
            raise BertganError(
                "The guide is given a list of texts, and must return a list with a number for "
                f"each. For {len(texts)} texts it returned {found!r:.200}."
            )
        return np.ravel(values).astype(float)

    return scores
