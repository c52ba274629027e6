"""A trial on prompts and answers, whose samples are the answers to held-out prompts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.adapters.metrics.answers import AnswerMetric
from bertgan.adapters.runs.answering import Answering
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, Found
from bertgan.domain.answering.choosing import Prompt
from bertgan.domain.answering.critic import RightAndWrong
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.answering.training import AnswerLoss, held_out_perplexity, split_pairs
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, Ids, positions_needed
from bertgan.domain.sampling.run import ProgressCallback
from bertgan.domain.sampling.sources import Source
from bertgan.domain.training.loop import Training
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.store import Progress
from bertgan.ports.text import AnswerTokenizer, Ints
from bertgan.requests import Answer
from bertgan.services.answer import chooser, prompts_of
from bertgan.services.drawing import budget
from bertgan.services.own import OwnCode
from bertgan.services.trial.data import TEST
from bertgan.services.trial.objectives import plain_training
from bertgan.services.trial.task import Judging, Stages, Task, limited

# The generator's own answers, which its discriminator learns from, are drawn at this temperature.
_TEMPERATURE = 0.8


class AnswerTask(Task):
    @staticmethod
    def samples_before(config: Config) -> bool:
        return False

    def found(self) -> Found:
        scored = [self.inputs.test] if self.inputs.test else self.inputs.corpora.values()
        return Found(
            texts=self.data.units,
            pairs=sum(map(len, self.data.usable.values())),
            width=self.model.shape("hidden_size"),
            cased=any(corpus.cased for corpus in scored),
        )

    def counts(self) -> dict[str, int]:
        kept, trained_on = sum(map(len, self.data.usable.values())), len(self.data.training)
        counts = {"read": len(self.data.rows), "kept": kept, "trained_on": trained_on}
        return counts | {"held_out": kept - trained_on}

    def folder(self, path: Path) -> RunFolder:
        return RunFolder(path, self.model.tokenizer, self.answering)

    def prompts(self) -> dict[str, list[str]]:
        return {text: [pair.answer for pair in pairs] for text, pairs in self._asked.items()}

    def load_sampler(self, generator: Path) -> Sampler:
        with self.answering.weights(generator) as folder:
            return self.model.backend.sampler(folder)

    def stages(self, own: OwnCode, run: RunFolder, progress: Progress) -> Stages:
        self._require_fit(own)
        numbers, references = {text: n for n, text in enumerate(self._asked)}, dict[str, Any]()
        for name, pairs in self._references.items():
            for prompt, answer, _ in pairs:
                references.setdefault(name, {}).setdefault(numbers[prompt], []).append(answer)
        return Stages(
            count=len(self._prompts),
            source=lambda sampler, _: self._source(self._prompts, sampler),
            temperatures=[self.config.sampling.temperature],
            metrics=lambda: [AnswerMetric(references, self.config.scoring.cased)],
            given={"copy": list(self._asked)},
        )

    def training(self, own: OwnCode) -> Training:
        model, stream = self.model, self.inputs.stream("training")
        split = split_pairs(
            list(self.examples.values()),
            self.validation,
            self.config.training.batch_size,
            model.tokenizer.vocabulary,
            self.answering.head,
            self.swapper,
            stream,
        )
        split = limited(self.config, split)
        with self.answering.weights(model.checkpoint.folder) as folder:
            training = plain_training(self.inputs, folder, split, held_out_perplexity, stream)
        return replace(training, objective=AnswerLoss(), figure="perplexity")

    def judging(self, own: OwnCode, run: RunFolder) -> Judging:
        critic = self.config.critic
        options: dict[str, Any] = {"strength": critic.strength, "candidates": critic.candidates}
        options["discriminator"] = run.discriminator
        Answer.of(options)  # refuses one candidate before any training

        def fakes(sampler: Sampler) -> Source:
            known = list(self.examples)
            texts = [known[number] for number in self._faked]
            prompts = prompts_of(self.model, self.answering, texts, texts)
            return self._source(prompts, sampler, temperature=_TEMPERATURE)

        selected = partial(self._source, self._prompts, **options)
        return Judging(self._critic_data, selected, fakes, self.config.training.warmup)

    @cached_property
    def examples(self) -> dict[str, Example]:
        """The training pairs, by the text of their prompt."""
        return self._encoded(self.data.training)

    @cached_property
    def validation(self) -> list[Example]:
        return list(self._encoded(self.data.real).values())

    @cached_property
    def answering(self) -> Answering:
        """The answers' vocabulary and length, merged with the starting model's."""
        if self.inputs.trained:
            return self._start
        answers = [answer for example in self.examples.values() for answer in example.answers]
        words = {self.model.tokenizer.vocabulary.end, *self._start.words}.union(*answers)
        longest = max([self._start.longest, *map(len, answers)])
        return replace(self._start, words=sorted(words), longest=longest)

    @cached_property
    def tokenizer(self) -> AnswerTokenizer:
        return self._start.tokenizer(self.model.tokenizer)

    @cached_property
    def swapper(self) -> Swapper:
        examples, model = list(self.examples.values()), self.model
        return Swapper.of(examples, model.tokenizer, self.tokenizer, model.checkpoint.positions)

    @cached_property
    def _start(self) -> Answering:
        """How the model answers when the trial begins."""
        column = self.config.data.prompt_column
        if not (was := self.model.answering):
            return Answering([], 0, column, self.model.checkpoint.config["vocab_size"])
        today = Answering(was.words, was.longest, column, was.pretrained_tokens)
        return was if self.inputs.trained else today

    @cached_property
    def _references(self) -> dict[str, Sequence[Pair]]:
        """The held-out pairs that answers are scored against, with the test set first."""
        if not (self.data.references and self.data.training):
            raise BertganError(
                "There are too few different prompts to train on some and score the answers to "
                "others. Add more, raise data.references, or give a test set."
            )
        return dict(sorted(self.data.references.items(), key=lambda item: item[0] != TEST))

    @cached_property
    def _asked(self) -> dict[str, list[Pair]]:
        """The same pairs, by their prompts."""
        grouped: dict[str, list[Pair]] = {}
        for pair in (pair for pairs in self._references.values() for pair in pairs):
            grouped.setdefault(pair.prompt, []).append(pair)
        return grouped

    @cached_property
    def _prompts(self) -> list[Prompt]:
        places = [pairs[0].place for pairs in self._asked.values()]
        return prompts_of(self.model, self.answering, list(self._asked), places)

    @cached_property
    def _faked(self) -> Ints:
        """For each of the generator's own answers, the number of its training prompt."""
        order = Stream(self.config.seed).split("fakes").permutation(len(self.examples))
        return np.resize(order, self.config.critic.samples)

    def _require_fit(self, own: OwnCode) -> None:
        training, model = self.config.training, self.model.checkpoint
        if own.objective or own.method:
            raise BertganError(
                "Your own objective, plan or sampler cannot be used with prompts. Leave it out."
            )
        if training.estimator != "mlm" or training.batches != "all":
            raise BertganError(
                "Prompts and answers are trained on with the estimator mlm, and training.batches "
                "all. Use the preset finetune. For a discriminator, set critic.samples."
            )
        if not family_of(model.config):
            raise BertganError(
                f"Only models of the types {', '.join(FAMILIES)} can learn to answer, and "
                f"{model.name} is of the type {model.config.get('model_type')}. Use another."
            )

    def _encoded(self, pairs: Sequence[Pair]) -> dict[str, Example]:
        texts = list({text for pair in pairs for text in (pair.prompt, pair.answer)})
        ids = dict(zip(texts, self.tokenizer.encode(texts), strict=True))
        positions, answers = self.model.checkpoint.positions, dict[str, list[Ids]]()
        for pair in pairs:
            prompt, answer = ids[pair.prompt], ids[pair.answer]
            if (needed := positions_needed(prompt, answer)) > positions:
                raise BertganError(
                    f"{pair.place} takes {needed} tokens, {len(prompt)} of them the prompt's, and "
                    f"the model reads only {positions}. Shorten it, or delete that row."
                )
            answers.setdefault(pair.prompt, []).append(answer)
        return {text: Example(ids[text], each) for text, each in answers.items()}

    def _source(self, prompts: Sequence[Prompt], sampler: Sampler, **options: Any) -> Source:
        """Return a source whose sample n is the answer to prompt n."""
        request = Answer.of(options | {"batch_size": self.config.sampling.batch_size})
        choose = chooser(self.model, sampler, self.answering, request, prompts)

        def texts(stream: Stream, samples: Ints, advance: ProgressCallback) -> list[str]:
            found = choose([prompts[number] for number in samples], stream)
            advance(1.0)
            return [answers[0] if answers else "" for answers in found]

        return Source(texts, budget.block(self.model.backend, choose.batches.size, True))

    def _critic_data(self, sampler: Sampler, fakes: Sequence[str], stream: Stream) -> RightAndWrong:
        examples, own = list(self.examples.values()), dict[int, list[Ids]]()
        for number, ids in zip(self._faked.tolist(), self.tokenizer.encode(fakes), strict=True):
            if ids and positions_needed(examples[number].prompt, ids) <= self.swapper.positions:
                own.setdefault(number, []).append(ids)
        return RightAndWrong(
            examples=examples,
            held_out=self.validation,
            own=own,
            swapper=self.swapper,
            vocabulary=self.model.tokenizer.vocabulary,
            epochs=self.config.critic.epochs,
            # Each real pair comes with a wrong one.
            batch_size=max(1, self.config.training.batch_size // 2),
            stream=stream,
        )
