"""A trial on plain text, whose samples are written from left to right."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.metrics.bound import exact_scores
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.saved_defaults import SavedDefaults
from bertgan.bootstrap import load_backend
from bertgan.config import Found
from bertgan.domain.answering.training import AnswerLoss
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example
from bertgan.domain.sampling.sources import Lengths, Source
from bertgan.domain.text import splits
from bertgan.domain.text.holdout import HOLDOUT
from bertgan.domain.text.words import mostly_unspaced
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.metric import Scores
from bertgan.ports.store import Progress
from bertgan.requests import Generate
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.drawing.writing import written_source
from bertgan.services.own import OwnCode
from bertgan.services.trial.adversary import warm_up
from bertgan.services.trial.left_to_right import LeftToRightTask
from bertgan.services.trial.task import Judging, Stages
from bertgan.services.trial.text_task import TextTask, text_metrics


class ProseTask(LeftToRightTask):
    @cached_property
    def _masked(self) -> TextTask | None:
        """The same trial with masks, for a masked model, which must stay able to fill."""
        return TextTask(self.inputs) if self.model.checkpoint.masked else None

    def found(self) -> Found:
        if self.model.checkpoint.config.get("is_encoder_decoder"):
            raise BertganError(
                f"{self.model.checkpoint.name} is an encoder-decoder model, which needs prompts. "
                "Name their column, or use a causal model such as distilbert/distilgpt2."
            )
        texts = [pair.answer for pair in (*self.data.rows, *self.data.test)]
        longest = max(map(len, self.start.tokenizer.encode(texts)))
        return Found(longest=min(longest, self.model.room) + FRAME, unspaced=mostly_unspaced(texts))

    def counts(self) -> dict[str, int]:
        return self._masked.counts() if self._masked else super().counts()

    def models(self) -> dict[str, Any]:
        return super().models() | self.inputs.scoring_models

    def folder(self, path: Path) -> RunFolder:
        settings = self.config.sampling
        defaults = SavedDefaults(top_k=settings.top_k, temperature=settings.temperature)
        defaults = self._masked.generation_defaults() if self._masked else defaults
        return RunFolder(path, generator=[self.writing, defaults])

    def objective(self, stream: Stream) -> AnswerLoss:
        if not self._masked:
            return AnswerLoss()
        given = self._masked.text.selection, stream, -(-self.config.training.batch_size // 2), 0
        return AnswerLoss(splits.split_whole(*given, splits.bucketed, stream.split("masked")))

    def stages(self, own: OwnCode, run: RunFolder, progress: Progress) -> Stages:
        self.require_plain_training(own)
        settings, data = self.config.sampling, self.data
        whole = (
            {} if self.config.data.references else {n: p.training for n, p in data.parts.items()}
        )
        references = {name: _texts(pairs) for name, pairs in {**whole, **self.references}.items()}
        real = [data.real[n].answer for n in HOLDOUT.permutation(len(data.real))[: settings.count]]
        stages = Stages(
            count=settings.count,
            source=lambda sampler, heat: self._source(sampler, temperature=heat),
            temperatures=list(dict.fromkeys((settings.temperature, *settings.temperatures))),
            metrics=text_metrics(self.inputs, references, _texts(data.training), progress),
            given={"real": real} if real else {},
        )
        if causal := self.inputs.scoring_models.get("baseline"):
            lengths = Lengths([len(text) for each in self.examples for text in each.answers])
            baseline = partial(Sampling.of(self.model, settings).baseline, causal, lengths)
            stages = replace(stages, baseline=baseline)
        if self.config.gan.enabled:
            return stages
        if not self._masked:
            untrained = partial(self.load_sampler, self.model.checkpoint.folder), stages.source
            return replace(stages, fit=partial(self._perplexity, run), untrained=untrained)
        self.model.require_masks()
        masked = partial(self._masked.source, own)
        first = (
            None
            if self.model.writing
            else (partial(self.model.backend.sampler, self.model.checkpoint.folder), masked)
        )
        return replace(stages, fit=self._masked.fit(run), untrained=first)

    def judging(self, own: OwnCode, run: RunFolder) -> Judging:
        options = self.config.critic.model_dump(include={"candidates", "strength"})
        selected = partial(self._source, discriminator=run.discriminator, **options)
        return Judging(lambda sampler, _: warm_up(self, run, sampler), selected)

    def encoded(self, pairs: Sequence[Pair]) -> list[Example]:
        """A text that is too long for the model, or for a lowered ``data.max_ids``, is split."""
        ids, most, room = self.ids_of(pairs), self.config.data.max_ids, self.start.template.room(())
        room = room if most >= self.config.found.longest else min(room, most - FRAME)
        texts = (ids[pair.answer] for pair in pairs)
        parts = (np.array_split(text, -(-len(text) // room)) for text in texts if text)
        return [Example((), [part.tolist()]) for each in parts for part in each]

    def _source(self, sampler: Sampler, **options: Any) -> Source:
        settings = self.config.sampling
        given = settings.model_dump(include={"top_k", "temperature", "batch_size"})
        length = None if isinstance(settings.length, str) else settings.length
        request = Generate.of(given | {"length": length} | options)
        return written_source(self.model, self.writing, sampler, request)

    def _perplexity(self, run: RunFolder, stage: str, _: Sampler) -> Scores:
        exact = load_backend(self.config.model_copy(update={"precision": "float32"}))
        generator = exact.generator(
            run.generator if stage == "after" else self.model.checkpoint.folder
        )
        held_out = {name: self.encoded(pairs) for name, pairs in self.data.references.items()}
        return exact_scores(generator, held_out, self.writing.template)


def _texts(pairs: Sequence[Pair]) -> list[str]:
    return [pair.answer for pair in pairs]
