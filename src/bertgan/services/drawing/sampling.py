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
from bertgan.domain.sampling.state import Draws, Method, Models, Named, blank_rows, first_state
from bertgan.ports import Bools, Cut, Sampler
from bertgan.requests import Generate
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel

# The types of model that are known to go astray on a row of masks.
_MAY_BE_LOST = ("distilbert", "modernbert")


@dataclass(frozen=True)
class Sampling:
    """A model and how to sample from it, ready for any set of its weights."""

    model: LoadedModel
    request: Generate

    @classmethod
    def of(
        cls, model: LoadedModel, settings: SamplingSettings, own: Method | None = None
    ) -> "Sampling":
        """As a trial's settings say. ``own`` takes the place of their sampler."""
        shared = settings.model_dump(include=Generate.model_fields.keys() - {"length"})
        return cls(model, Generate.of(shared | {"sampler": own or settings.sampler}))

    def but(self, **changes: object) -> "Sampling":
        return replace(self, request=self.request.model_copy(update=changes))

    def suited(self, longest: int) -> "Sampling":
        """With the sampler's own steps and burn-in for this length, unless others were asked."""
        steps, share = self.request.steps or self.named.steps(longest), self.request.burn_in_share
        share = self.named.burn_in_share(longest, steps) if share is None else share
        return self.but(steps=steps, burn_in_share=share)

    @property
    def own(self) -> bool:
        return not isinstance(self.request.sampler, str)

    @property
    def named(self) -> Named:
        if isinstance(sampler := self.request.sampler, str):
            return METHODS[sampler]
        return replace(METHODS["sweep"], method=sampler, chain=False)

    @cached_property
    def steering(self) -> Steering:
        return Steering(self.model, self.request)

    @cached_property
    def draws(self) -> Draws:
        request, tokenizer = self.request, self.model.tokenizer
        vocabulary = tokenizer.vocabulary
        scatters = isinstance(method := self.named.method, Planned) and method.start
        return Draws(
            vocabulary=vocabulary,
            allowed=vocabulary.ordinary | request.special_tokens,
            steps=request.steps or 1,
            burn_in_share=request.burn_in_share or 0,
            cut=Cut(request.top_k, request.top_p),
            temperature=request.temperature,
            words=many_words(vocabulary, tokenizer.surfaces) if scatters else None,
        )

    def batches(self, longest: int, prefix: int = 0) -> Halving:
        """Refuses a length that the model has no room for, or a batch that is too large."""
        budget.check_fits("The length", longest, self.model.room - prefix, self.model.checkpoint)
        count, steps = self.request.count, self.draws.steps
        copies = self.steering.copies(self.named.chain)
        work = budget.Work(count, prefix + longest, self._widest(longest), steps, copies)
        return budget.batches(self.model, self.request, work)

    def runner(self, sampler: Sampler, longest: int, prefix: int = 0) -> Runner:
        return Runner(self.named.method, self.draws, Models(sampler), self.batches(longest, prefix))

    def source(self, sampler: Sampler, lengths: Lengths) -> Source:
        tokenizer, prefix, draws = self.model.tokenizer, self.request.prefix, self.draws
        [head] = tokenizer.encode([prefix])
        if prose := self.model.prose if self.request.prose else None:
            draws = prose.draws(draws, lengths.longest)
        elif not self.own:
            draws = replace(draws, opening=self._opening(sampler, head, lengths.longest))
        if draws.words is not None:  # a method that starts from words needs no draft
            draws = replace(draws, opening=None)
        runner = replace(self.runner(sampler, lengths.longest, len(head)), draws=draws)
        copies = self.steering.copies(self.named.chain)
        block = budget.block(self.model.backend, runner.batches.size, lengths.varied, copies)
        if self.named.once and block > runner.batches.size:
            block *= 4  # a batch's longest row sets its steps as well as its width
        text = sample_writer(tokenizer, prefix, spaced=False)
        draw = self.steering.around(runner, text, self.named.chain, prose)
        return masked_source(draw, tokenizer, lengths, block, prefix, self.request.spaced)

    def baseline(self, checkpoint: Checkpoint, lengths: Lengths) -> Source:
        """A causal model's samples, at the same settings."""
        budget.check_fits("The length", lengths.longest, checkpoint.positions, checkpoint)
        model, settings = self.model.backend.causal(checkpoint.folder), self.request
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
        budget.check_draws(self.draws.steps)
        if not isinstance(method := self.named.method, Planned):
            return length
        # No later step of a built-in order is wider than the widest of its first 50.
        draws = self.draws if self.own else replace(self.draws, steps=min(self.draws.steps, 50))
        rows = blank_rows(draws.vocabulary, np.arange(1), np.array([length]))
        return int(method.order(first_state(rows, Stream(0), draws)).places.shape[2])
