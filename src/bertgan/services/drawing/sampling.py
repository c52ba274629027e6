"""Building a sampler from a model and the sampling options."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.tokenizers import CausalTokenizer
from bertgan.config.settings import SamplingSettings
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.opening import predicts_junk, starting_words
from bertgan.domain.sampling.plans import Planned
from bertgan.domain.sampling.run import Runner
from bertgan.domain.sampling.sources import (
    Lengths,
    Source,
    causal_source,
    masked_source,
    sample_decoder,
)
from bertgan.domain.sampling.state import (
    DrawOptions,
    Method,
    MethodSpec,
    Models,
    blank_rows,
    first_state,
)
from bertgan.ports import Sampler
from bertgan.ports.sampler import Cut
from bertgan.ports.text import Bools
from bertgan.requests import Generate
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel

# These model types are known to predict junk when every token is masked.
_MAY_NEED_DRAFT = ("distilbert", "modernbert")


@dataclass(frozen=True)
class Sampling:
    """A model with its sampling options. The weights are passed in, since training changes them."""

    model: LoadedModel
    request: Generate

    @classmethod
    def of(
        cls, model: LoadedModel, settings: SamplingSettings, own: Method | None = None
    ) -> "Sampling":
        """Build from a trial's settings. ``own`` is a user's method that replaces their sampler."""
        shared = settings.model_dump(include=Generate.model_fields.keys() - {"length"})
        return cls(model, Generate.of(shared | {"sampler": own or settings.sampler}))

    def with_options(self, **changes: object) -> "Sampling":
        """Return a copy with these options changed."""
        return replace(self, request=self.request.model_copy(update=changes))

    def with_sampler_defaults(self, longest: int) -> "Sampling":
        """Return a copy whose unset steps and burn-in are the sampler's defaults at this length."""
        steps = self.request.steps or self.named.steps(longest)
        share = self.request.burn_in_share
        share = self.named.burn_in_share(longest, steps) if share is None else share
        return self.with_options(steps=steps, burn_in_share=share)

    @property
    def own(self) -> bool:
        """Whether the sampler is the user's own, rather than a built-in one."""
        return not isinstance(self.request.sampler, str)

    @property
    def named(self) -> MethodSpec:
        """The sampling method with its defaults. A user's method gets the defaults of ``sweep``."""
        if isinstance(sampler := self.request.sampler, str):
            return METHODS[sampler]
        return replace(METHODS["sweep"], method=sampler, chain=False)

    @cached_property
    def steering(self) -> Steering:
        return Steering(self.model, self.request)

    @cached_property
    def draws(self) -> DrawOptions:
        request, tokenizer = self.request, self.model.tokenizer
        vocabulary = tokenizer.vocabulary
        starts_from_words = isinstance(method := self.named.method, Planned) and method.start
        return DrawOptions(
            vocabulary=vocabulary,
            allowed=vocabulary.ordinary | request.special_tokens,
            steps=request.steps or 1,
            burn_in_share=request.burn_in_share or 0,
            cut=Cut(request.top_k, request.top_p),
            temperature=request.temperature,
            words=starting_words(vocabulary, tokenizer.surfaces) if starts_from_words else None,
        )

    def batches(self, longest: int, prefix: int = 0) -> AdaptiveBatchSize:
        """Return the batch size. A length or a batch that is too large for the model is refused."""
        budget.check_fits("The length", longest, self.model.room - prefix, self.model.checkpoint)
        count = self.request.count
        steps = self.draws.steps
        copies = self.steering.copies(self.named.chain)
        work = budget.Work(
            count, prefix + longest, self._max_sites_per_step(longest), steps, copies
        )
        return budget.batches(self.model, self.request, work)

    def runner(self, sampler: Sampler, longest: int, prefix: int = 0) -> Runner:
        return Runner(self.named.method, self.draws, Models(sampler), self.batches(longest, prefix))

    def source(self, sampler: Sampler, lengths: Lengths) -> Source:
        tokenizer = self.model.tokenizer
        prefix = self.request.prefix
        draws = self.draws
        [prefix_ids] = tokenizer.encode([prefix])
        if prose := self.model.prose if self.request.prose else None:
            draws = prose.restrict(draws, lengths.longest)
        elif not self.own:
            draws = replace(draws, opening=self._draft_words(sampler, prefix_ids, lengths.longest))
        if draws.words is not None:  # a method that starts from words needs no draft
            draws = replace(draws, opening=None)
        runner = replace(self.runner(sampler, lengths.longest, len(prefix_ids)), draws=draws)
        copies = self.steering.copies(self.named.chain)
        block = budget.block(self.model.backend, runner.batches.size, lengths.varied, copies)
        if self.named.once and block > runner.batches.size:
            block *= 4  # a batch's longest row sets its steps as well as its width
        text = sample_decoder(tokenizer, prefix, spaced=False)
        draw = self.steering.around(runner, text, self.named.chain, prose)
        return masked_source(draw, tokenizer, lengths, block, prefix, self.request.spaced)

    def baseline(self, checkpoint: Checkpoint, lengths: Lengths) -> Source:
        """Return a source of samples from a causal model, with the same sampling options."""
        budget.check_fits("The length", lengths.longest, checkpoint.positions, checkpoint)
        model = self.model.backend.causal(checkpoint.folder)
        settings = self.request
        tokens = CausalTokenizer(checkpoint.folder, checkpoint.config, settings.spaced)
        # GPT-1 has no start token. As in the thesis, it starts from its last token, a newline.
        start = tokens.last if tokens.start is None else tokens.start
        work = budget.Work(settings.count, lengths.longest, 1, lengths.longest)
        batches = budget.batches(self.model, settings, work)
        return causal_source(
            model, tokens, start, lengths, batches, settings.top_k, settings.temperature
        )

    def _draft_words(self, sampler: Sampler, prefix: list[int], length: int) -> Bools | None:
        """Return the words to draft from if the model predicts junk on an all-mask row."""
        model = self.model
        if model.checkpoint.config.get("model_type") not in _MAY_NEED_DRAFT or not model.prose:
            return None
        vocabulary, surfaces = model.tokenizer.vocabulary, model.tokenizer.surfaces
        [row] = blank_rows(vocabulary, np.arange(1), np.array([length]), prefix)
        return (
            model.prose.common
            if predicts_junk(sampler, surfaces, row.ids, vocabulary.mask)
            else None
        )

    def _max_sites_per_step(self, length: int) -> int:
        """Return the most positions that one step samples in a row of this length."""
        budget.check_draws(self.draws.steps)
        if not isinstance(method := self.named.method, Planned):
            return length
        # In a built-in schedule, no step samples more positions than the widest of the first 50.
        draws = self.draws if self.own else replace(self.draws, steps=min(self.draws.steps, 50))
        rows = blank_rows(draws.vocabulary, np.arange(1), np.array([length]))
        return int(method.order(first_state(rows, Stream(0), draws)).places.shape[2])
