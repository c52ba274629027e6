"""What the trials that train a model to write from left to right have in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.huggingface.writing import Writing
from bertgan.adapters.models.writings import to_train
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.answering.training import AnswerLoss, held_out_perplexity, split_pairs
from bertgan.domain.gan.comparison import VALIDATION
from bertgan.domain.gan.prompts import Asked
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example
from bertgan.domain.template import Ids
from bertgan.domain.text.splits import Split
from bertgan.domain.training.loop import Training
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.services.own import OwnCode
from bertgan.services.trial.data import TEST
from bertgan.services.trial.objectives import plain_training
from bertgan.services.trial.task import Task, limited


class LeftToRightTask(Task):
    """Plain text is a pair with an empty prompt."""

    #: Takes two models' samples and a set of references. Returns the standard error of the
    #: difference in each score, if the samples are paired.
    paired_errors: Callable[[Sequence[str], Sequence[str], str], Mapping[str, float]] | None = None

    def counts(self) -> dict[str, int]:
        kept, trained_on = sum(map(len, self.data.usable.values())), len(self.data.training)
        counts = {"read": len(self.data.rows), "kept": kept, "trained_on": trained_on}
        return counts | {"held_out": kept - trained_on}

    def models(self) -> dict[str, object]:
        return {"critic": self.inputs.critic} if self.inputs.critic else {}

    def load_sampler(self, generator: Path) -> Sampler:
        if generator != self.model.checkpoint.folder:
            return self.model.backend.sampler(generator)
        with self.writing.weights() as folder:
            return self.model.backend.sampler(folder)

    def training(self, own: OwnCode) -> Training:
        stream = self.inputs.stream("training")
        split = limited(self.config, self.split(stream))
        with self.writing.weights() as folder:
            training = plain_training(self.inputs, folder, split, held_out_perplexity, stream)
        return replace(training, objective=self.objective(stream), figure="perplexity")

    def objective(self, stream: Stream) -> AnswerLoss:
        return AnswerLoss()

    def split(self, stream: Stream) -> Split:
        size, template = self.config.training.batch_size, self.writing.template
        validation = self.encoded(self.data.real)
        return split_pairs(self.examples, validation, size, template, self.swapper, stream)

    @cached_property
    def examples(self) -> list[Example]:
        return self.encoded(self.data.training)

    @cached_property
    def writing(self) -> Writing:
        """How the model writes once it is trained."""
        if self.inputs.trained:
            return self.start
        return self.start.trained_on([answer for each in self.examples for answer in each.answers])

    @cached_property
    def start(self) -> Writing:
        """How the model writes when the trial begins."""
        trained = self.model.writing if self.inputs.trained else None
        return trained or to_train(self.model.checkpoint, self.config.data.prompt_column)

    @property
    def swapper(self) -> Swapper | None:
        return None

    @cached_property
    def references(self) -> dict[str, Sequence[Pair]]:
        """The held-out rows that samples are scored against, with the test set first."""
        found = dict(sorted(self.data.references.items(), key=lambda item: item[0] != TEST))
        if not self.config.gan.enabled:
            return found
        if not (found and self.data.real):
            raise BertganError(
                "The preset gan needs held-out rows, both to choose a model and to judge it. Add "
                "more rows, or raise data.real and data.references."
            )
        return found | {VALIDATION: self.data.real}

    def asked(self, pairs: Sequence[Pair]) -> list[Asked]:
        """Return the different prompts with their answers. Each plain text stands alone."""
        answers: dict[tuple[str, int], list[str]] = {}
        for number, (prompt, answer, _) in enumerate(pairs):
            answers.setdefault((prompt, 0 if prompt else number), []).append(answer)
        ids = self.start.tokenizer.encode([prompt for prompt, _ in answers])
        return [Asked(key[0], each, answers[key]) for key, each in zip(answers, ids, strict=True)]

    @abstractmethod
    def encoded(self, pairs: Sequence[Pair]) -> list[Example]:
        """Return the rows as ids, with the answers to one prompt together."""

    def ids_of(self, pairs: Sequence[Pair]) -> dict[str, Ids]:
        """Return the ids of every prompt and answer. An answer that they change is refused."""
        tokenizer = self.start.tokenizer
        texts = list({text for pair in pairs for text in pair[:2]})
        ids: dict[str, Ids] = dict(zip(texts, tokenizer.encode(texts), strict=True))
        for pair in () if self.model.checkpoint.masked else pairs:
            if (read := tokenizer.decode(ids[pair.answer]).strip()) != pair.answer:
                raise BertganError(
                    f"{pair.place or 'The corpus'} has {pair.answer!r:.60}, which this model's "
                    f"tokeniser turns into {read!r:.60}. Use a model that can spell any text, such "
                    "as distilbert/distilgpt2 or google-t5/t5-small."
                )
        return ids

    def require_plain_training(self, own: OwnCode) -> None:
        training = self.config.training
        if own.objective or own.method:
            raise BertganError(
                "Your own objective, plan or sampler cannot be used with prompts, or with any "
                "model that writes from left to right. Leave it out."
            )
        if training.estimator != "mlm" or training.batches != "all":
            raise BertganError(
                "Writing from left to right is trained with the estimator mlm, and "
                "training.batches all. Use the preset finetune or, for a discriminator, gan."
            )
