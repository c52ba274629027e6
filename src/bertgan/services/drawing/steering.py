"""Building a steered sampler from the steering options of ``generate`` and ``fill``."""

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
from bertgan.domain.sampling.run import RowSampler, Runner, SampledRow, Scorer
from bertgan.domain.steering.excluding import Excluded
from bertgan.domain.steering.metropolis import Metropolis
from bertgan.domain.steering.particles import BatchedModels, Particles
from bertgan.domain.steering.placing import PhrasePlacer
from bertgan.domain.steering.resampling import RejectionSampling, Resampling
from bertgan.domain.steering.wording import WordConstraints
from bertgan.domain.text.given import Given
from bertgan.domain.text.matching import Phrases, folded
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.ports.text import Floats, Tokenizer
from bertgan.requests import Function, SteeringOptions
from bertgan.services.drawing.prose import ProseRules
from bertgan.services.loaded import LoadedModel

_CANDIDATES = 8
_MOST_WORDS = 50
# Particles are scored after every few steps, and so cost a little more than candidates.
_PARTICLES = 6
_STEPS_BETWEEN_SCORES = 5
# These are the steering algorithms' default strengths. At 1000, resampling keeps the best
# candidate.
_PARTICLE_STRENGTH = 4.0
_METROPOLIS_STRENGTH = 2.0
_RESAMPLING_STRENGTH = 1000.0


@dataclass(frozen=True)
class Steering:
    """A request's guide, discriminator and word constraints. Each is checked on first use."""

    model: LoadedModel
    request: SteeringOptions

    @cached_property
    def placing(self) -> PhrasePlacer:
        """The placer of the required phrases. It takes the longest first, so that they all fit."""
        tokenizer = self.model.tokenizer
        wanted = _clean_words(self.request.include, "include")
        if len(wanted) > _MOST_WORDS:
            raise BertganError(
                f"There are {len(wanted)} words to include. Give up to {_MOST_WORDS}."
            )
        encoded = tokenizer.encode([f" {folded(word, cased=True)}" for word in wanted])
        found = dict(zip(wanted, encoded, strict=True))
        excluded = self._excluded
        for word, ids in found.items():
            if not ids or tokenizer.vocabulary.unknown in ids:
                raise BertganError(f"This model has no tokens for {word!r}, so cannot include it.")
            if excluded.sites(framed(tokenizer.vocabulary, ids)):
                raise BertganError(f"{word!r} is both included and excluded. Give it only once.")
        wanted.sort(key=lambda word: -len(found[word]))
        return PhrasePlacer([found[word] for word in wanted], wanted, excluded)

    @cached_property
    def judges(self) -> list[Callable[[list[str]], Floats]]:
        """The scoring functions of the guide and the discriminator. This loads their models."""
        found = [] if self.request.guide is None else [load_guide(self.model, self.request.guide)]
        if (folder := self.request.discriminator) is not None:
            found.append(load_discriminator(folder, self.model.labeller).scorer())
        return found

    def around(
        self,
        runner: Runner,
        text: Callable[[SampledRow], str],
        chain: bool,
        prose: ProseRules | None = None,
    ) -> RowSampler:
        """Wrap a runner in the requested steering. ``text`` decodes a sampled row.

        ``chain`` says whether the method is a Markov chain that resamples every position many
        times. A guide can then steer it during sampling, instead of only choosing among finished
        texts.
        """
        stepwise = chain and self.request.discriminator is None
        current_spellings: dict[tuple[int, ...], Given] = {}
        count = self.copies(chain)
        strength = self.strength(stepwise)

        def score(rows: Sequence[SampledRow]) -> Floats:
            texts = [
                text(replace(r, given=r.given or current_spellings.get(r.numbers, {})))
                for r in rows
            ]
            distinct = {each: n for n, each in enumerate(dict.fromkeys(texts))}
            total: Floats = np.sum([judge(list(distinct)) for judge in self.judges], 0)
            return strength * total[[distinct[each] for each in texts]]

        if self.judges and stepwise:
            runner = _with_stepwise_guide(runner, score, count)
        if self._excluded.phrases:
            runner = self._without_excluded_tokens(runner)
        draw = prose.wrap(runner) if prose else runner
        if self.placing.words or self._excluded.phrases:
            draw = WordConstraints(runner, draw, self.placing, current_spellings)
        if self.judges and not stepwise:
            draw = Resampling(draw, score, count)
        return RejectionSampling(draw, score) if callable(self.request.guide) else draw

    def copies(self, chain: bool) -> int:
        """Return how many candidates are sampled for each text that is kept."""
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
        """Refuse a required phrase that cannot be built from ``words``, the only allowed words."""
        listed = Phrases(words)
        if outside := [word for word in self.placing.spellings if not listed.cover(word)]:
            raise BertganError(
                f"{outside[0]!r} is to be included, but is not among the only words allowed. Add "
                "it to them, or do not include it."
            )

    def strength(self, stepwise: bool) -> float:
        if self.request.strength is not None:
            return float(self.request.strength)
        if callable(self.request.guide):
            return 1.0  # a function's scores are on the scale that its author chose
        if not stepwise:
            return _RESAMPLING_STRENGTH
        return _METROPOLIS_STRENGTH if self.request.candidates == 1 else _PARTICLE_STRENGTH

    @cached_property
    def _excluded(self) -> Excluded:
        tokenizer, surfaces = self.model.tokenizer, self.model.tokenizer.surfaces
        if tokenizer.protein:  # each residue counts as a word
            surfaces = [f" {residue}" for residue in surfaces]
        return Excluded(excluded_phrases(tokenizer, self.request.exclude), tokenizer, surfaces)

    def _without_excluded_tokens(self, runner: Runner) -> Runner:
        allowed = runner.draws.allowed & ~self._excluded.tokens()
        starts = runner.draws.allowed & self.model.tokenizer.spelling.after_space
        if starts.any() and not (allowed & starts).any():
            raise BertganError("Every word that could be drawn is excluded. Exclude fewer.")
        return replace(runner, draws=replace(runner.draws, allowed=allowed))


def load_guide(model: LoadedModel, guide: str | Path | Function) -> Callable[[list[str]], Floats]:
    """Return the guide as a function that scores texts. A classifier is loaded here."""
    if not isinstance(guide, str | Path):
        return _checked_guide(guide)
    name, label = _name_and_label(str(guide))
    return model.labeller(name).scorer(label)


def excluded_phrases(tokenizer: Tokenizer, words: Sequence[str]) -> Phrases:
    """Return the excluded phrases, both as given and as tokenised, which may strip accents."""
    given = [folded(word, cased=True) for word in _clean_words(words, "exclude")]
    return Phrases([*given, *map(tokenizer.decode, tokenizer.encode(given))])


def _with_stepwise_guide(runner: Runner, score: Scorer, chains: int) -> Runner:
    if chains == 1:
        return replace(runner, models=Metropolis(runner.models.masked, score))
    if isinstance(method := runner.method, Planned):
        method = replace(method, slice_steps=_STEPS_BETWEEN_SCORES)
    batches = replace(runner.batches, size=max(1, runner.batches.size // chains))
    models = BatchedModels(runner.models.masked, runner.batches)
    return replace(runner, method=Particles(method, score, chains), models=models, batches=batches)


def _name_and_label(guide: str) -> tuple[str, str]:
    """Split ``CLASSIFIER:LABEL``. Both the label and a folder's path may contain colons.

    >>> _name_and_label("me/trec:NUM:date")
    ('me/trec', 'NUM:date')
    """
    cuts = [found.start() for found in re.finditer(r":(?![\\/])|$", guide)]
    # Unlike Path.is_dir, this does not raise for a name that is too long.
    cut = max((n for n in cuts if os.path.isdir(expand_user(guide[:n]))), default=cuts[0])  # noqa: PTH112
    return guide[:cut], guide[cut + 1 :]


def _clean_words(words: Sequence[str], name: str) -> list[str]:
    listed = [" ".join(w.split()) for w in words]
    if not all(listed):
        raise BertganError(f"A word to {name} is empty. Give a word or a phrase.")
    return list(dict.fromkeys(listed))


def _checked_guide(guide: Callable[[list[str]], Any]) -> Callable[[list[str]], Floats]:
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
