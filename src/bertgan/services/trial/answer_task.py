"""A trial on prompts and answers, whose samples are the answers to held-out prompts."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.huggingface.writing import BertWriting
from bertgan.adapters.metrics.answers import AnswerMetric
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Found
from bertgan.domain.answering.choosing import Prompt
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example
from bertgan.domain.sampling.run import ProgressCallback
from bertgan.domain.sampling.sources import Source
from bertgan.domain.template import Ids
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.store import Progress
from bertgan.ports.text import Ints
from bertgan.requests import Answer
from bertgan.services.answer import chooser, prompts_of
from bertgan.services.drawing import budget
from bertgan.services.own import OwnCode
from bertgan.services.trial.adversary import warm_up
from bertgan.services.trial.left_to_right import LeftToRightTask
from bertgan.services.trial.task import Judging, Stages


class AnswerTask(LeftToRightTask):
    def found(self) -> Found:
        scored = [self.inputs.test] if self.inputs.test else self.inputs.corpora.values()
        return Found(
            pairs=sum(map(len, self.data.usable.values())),
            cased=any(corpus.cased for corpus in scored),
        )

    def folder(self, path: Path) -> RunFolder:
        return RunFolder(path, generator=[self.writing])

    def prompts(self) -> dict[str, list[str]]:
        return {text: [pair.answer for pair in pairs] for text, pairs in self._asked.items()}

    def stages(self, own: OwnCode, run: RunFolder, progress: Progress) -> Stages:
        self.require_plain_training(own)
        return Stages(
            count=len(self._prompts),
            source=lambda sampler, _: self._source(sampler),
            temperatures=[self.config.sampling.temperature],
            metrics=lambda: [self._metric],
            given={"copy": list(self._asked)},
        )

    def judging(self, own: OwnCode, run: RunFolder) -> Judging:
        critic = self.config.critic
        options: dict[str, Any] = {"strength": critic.strength, "candidates": critic.candidates}
        options["discriminator"] = run.discriminator
        Answer.of(options)  # refuses one candidate before any training
        return Judging(
            lambda sampler, _: warm_up(self, run, sampler), partial(self._source, **options)
        )

    def paired_errors(self, first: Sequence[str], second: Sequence[str], name: str) -> Any:
        return self._metric.paired_errors(first, second, name)

    def encoded(self, pairs: Sequence[Pair]) -> list[Example]:
        ids, answers = self.ids_of(pairs), dict[str, list[Ids]]()
        for pair in pairs:
            prompt, answer = ids[pair.prompt], ids[pair.answer]
            if not self.start.template.fits(prompt, answer):
                raise BertganError(
                    f"{pair.place} takes {len(prompt) + len(answer)} tokens, {len(prompt)} of them "
                    f"the prompt's, which is too many for a model of "
                    f"{self.model.checkpoint.positions} positions. Shorten it, or delete that row."
                )
            answers.setdefault(pair.prompt, []).append(answer)
        return [Example(ids[text], each) for text, each in answers.items()]

    @cached_property
    def swapper(self) -> Swapper | None:
        """Only a model with a copy head needs to be taught to copy."""
        if not isinstance(start := self.start, BertWriting):
            return None
        return Swapper.of(self.examples, start.pretrained, start.tokenizer, start.template)

    @cached_property
    def _asked(self) -> dict[str, list[Pair]]:
        """The held-out pairs that answers are scored against, by their prompts."""
        if not (self.data.references and self.data.training):
            raise BertganError(
                "There are too few different prompts to train on some and score the answers to "
                "others. Add more, raise data.references, or give a test set."
            )
        grouped: dict[str, list[Pair]] = {}
        for pair in (pair for pairs in self.references.values() for pair in pairs):
            grouped.setdefault(pair.prompt, []).append(pair)
        return grouped

    @cached_property
    def _metric(self) -> AnswerMetric:
        numbers, references = {text: n for n, text in enumerate(self._asked)}, dict[str, Any]()
        for name, pairs in self.references.items():
            for prompt, answer, _ in pairs:
                references.setdefault(name, {}).setdefault(numbers[prompt], []).append(answer)
        return AnswerMetric(list(self._asked), references, self.config.scoring.cased)

    @cached_property
    def _prompts(self) -> list[Prompt]:
        places = [pairs[0].place for pairs in self._asked.values()]
        return prompts_of(self.start, list(self._asked), places)

    def _source(self, sampler: Sampler, **options: Any) -> Source:
        """Return a source whose sample n is the answer to prompt n."""
        request = Answer.of(options | {"batch_size": self.config.sampling.batch_size})
        choose = chooser(self.model, sampler, self.writing, request, self._prompts)

        def texts(stream: Stream, samples: Ints, advance: ProgressCallback) -> list[str]:
            found = choose([self._prompts[number] for number in samples], stream)
            advance(1.0)
            return [answers[0] if answers else "" for answers in found]

        return Source(texts, budget.block(self.model.backend, choose.batches.size, True))
