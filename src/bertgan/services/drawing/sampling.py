"""From the sampling settings to something that draws."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import CausalTokens
from bertgan.config.settings import SamplingSettings
from bertgan.domain.halving import Halving
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.opening import is_lost, many_words
from bertgan.domain.sampling.plans import Planned
from bertgan.domain.sampling.run import Runner
from bertgan.domain.sampling.sources import (
    Lengths,
    Source,
    causal_source,
    masked_source,
    sample_writer,
)
from bertgan.domain.sampling.state import Draws, Method, Models, blank_rows, first_state
from bertgan.ports import Bools, Cut, Sampler
from bertgan.services.drawing import budget
from bertgan.services.drawing.prose import ProseRules
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel

# The types of model that are known to go astray on a row of masks.
_MAY_BE_LOST = ("distilbert", "modernbert")
# The samplers that can be guided as they go. A guide would hold on to short-sweep's random words.
_CHAINS = ("sweep", "gibbs")


@dataclass(frozen=True)
class Sampling:
    """A model with its sampling settings, ready for any set of its weights."""

    model: LoadedModel
    settings: SamplingSettings
    #: The user's own, in place of ``settings.sampler``.
    own: Method | None = None

    @property
    def method(self) -> Method:
        return self.own or METHODS[self.settings.sampler].method

    @cached_property
    def draws(self) -> Draws:
        settings, tokenizer = self.settings, self.model.tokenizer
        vocabulary = tokenizer.vocabulary
        scatters = isinstance(method := self.method, Planned) and method.start
        return Draws(
            vocabulary=vocabulary,
            allowed=vocabulary.ordinary | settings.special_tokens,
            steps=settings.steps,
            burn_in_share=settings.burn_in_share,
            cut=Cut(settings.top_k),
            temperature=settings.temperature,
            words=many_words(vocabulary, tokenizer.surfaces) if scatters else None,
        )

    def but(self, **changes: object) -> "Sampling":
        """The same, with some settings changed."""
        return replace(self, settings=self.settings.model_copy(update=changes))

    def batches(self, longest: int, prefix: int = 0) -> Halving:
        """Refuses a length that the model has no room for, or a batch that is too large."""
        budget.check_fits("The length", longest, self.model.room - prefix, self.model.checkpoint)
        count, steps = self.settings.count, self.settings.steps
        work = budget.Work(count, prefix + longest, self._widest(longest), steps)
        return budget.batches(self.model, self.settings, work)

    def runner(self, sampler: Sampler, longest: int, prefix: int = 0) -> Runner:
        return Runner(self.method, self.draws, Models(sampler), self.batches(longest, prefix))

    def source(
        self,
        sampler: Sampler,
        lengths: Lengths,
        prefix: str = "",
        spaced: bool = True,
        steering: Steering | None = None,
        prose: ProseRules | None = None,
    ) -> Source:
        tokenizer = self.model.tokenizer
        [head] = tokenizer.encode([prefix])
        runner = self.runner(sampler, lengths.longest, len(head))
        draws = self.draws
        if prose:
            draws = prose.draws(draws, lengths.longest)
        elif not self.own:
            draws = replace(draws, opening=self._opening(sampler, head, lengths.longest))
        # A method that starts from words needs no draft.
        runner = replace(
            runner, draws=draws if draws.words is None else replace(draws, opening=None)
        )
        block = budget.block(self.model.backend, runner.batches.size, lengths.varied)
        if self.settings.sampler == "ancestral" and block > runner.batches.size:
            block *= 4  # a batch's longest row sets its steps as well as its width
        chain, text = (
            not self.own and self.settings.sampler in _CHAINS,
            sample_writer(tokenizer, prefix, spaced=False),
        )
        steering = steering or Steering(self.model)
        draw = steering.around(runner, lambda ids, _: text(ids), chain, prose)
        return masked_source(draw, tokenizer, lengths, block, prefix, spaced)

    def baseline(self, checkpoint: Checkpoint, lengths: Lengths) -> Source:
        """A causal model's samples, at the same settings."""
        budget.check_fits("The length", lengths.longest, checkpoint.positions, checkpoint)
        model, settings = self.model.backend.causal(checkpoint.folder), self.settings
        tokens = CausalTokens(checkpoint.folder, checkpoint.config, settings.spaced)
        # The first GPT has no start token. The thesis starts it from its last one, a newline.
        start = tokens.last if tokens.start is None else tokens.start
        batches = self.batches(lengths.longest)
        return causal_source(
            model, tokens, start, lengths, batches, settings.top_k, settings.temperature
        )

    def _opening(self, sampler: Sampler, prefix: list[int], length: int) -> Bools | None:
        """The words to draft from, if the model would go astray on a row of masks."""
        model = self.model
        if model.checkpoint.config.get("model_type") not in _MAY_BE_LOST or not model.prose:
            return None
        vocabulary, surfaces = model.tokenizer.vocabulary, model.tokenizer.surfaces
        [row] = blank_rows(vocabulary, np.arange(1), np.array([length]), prefix)
        return model.prose.common if is_lost(sampler, surfaces, row.ids, vocabulary.mask) else None

    def _widest(self, length: int) -> int:
        """The most sites that a step draws in a row of this length."""
        budget.check_draws(self.settings.steps)
        if not isinstance(method := self.method, Planned):
            return length
        # No later step of a built-in order is wider than the widest of its first 50.
        draws = self.draws if self.own else replace(self.draws, steps=min(self.draws.steps, 50))
        rows = blank_rows(draws.vocabulary, np.arange(1), np.array([length]))
        return int(method.order(first_state(rows, Stream(0), draws)).places.shape[2])
