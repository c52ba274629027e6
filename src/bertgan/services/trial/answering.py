"""From the settings to a whole trial that trains on prompts and answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.adapters.metrics.answers import AnswerMetric
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config.settings import MOST_IN_TRAINING
from bertgan.domain.answering.choosing import Prompt
from bertgan.domain.answering.critic import AnswerCritic
from bertgan.domain.answering.pairs import Ids, positions_needed
from bertgan.domain.answering.training import AnswerLoss, held_out_perplexity, split_pairs
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import Advance
from bertgan.domain.sampling.sources import Source
from bertgan.domain.training.loop import Training
from bertgan.domain.trial import Lazy, Selecting, Trial
from bertgan.errors import BertganError
from bertgan.ports import Ints, Metric, Progress, Sampler, Update
from bertgan.requests import Answer
from bertgan.services.answer import chooser, prompts_of
from bertgan.services.drawing import budget
from bertgan.services.own import OwnCode
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.training import critic_model, plain_training, schedule

# Of the generator's own answers, which its discriminator learns from.
_TEMPERATURE = 0.8


def load_answering(inputs: Inputs, own: OwnCode, folder: RunFolder, progress: Progress) -> Trial:
    """Its samples are the answers to the held-out prompts. Nothing is written."""
    config, model, asked = inputs.config, inputs.model, inputs.pairs.asked
    _require_fit(inputs, own)
    prompts = prompts_of(
        model, inputs.pairs.answering, list(asked), [pairs[0].place for pairs in asked.values()]
    )
    numbers, references = {text: n for n, text in enumerate(asked)}, dict[str, Any]()
    for name, pairs in inputs.pairs.references.items():
        for prompt, answer, _ in pairs:
            references.setdefault(name, {}).setdefault(numbers[prompt], []).append(answer)
    metrics: list[Metric] = [AnswerMetric(references, config.scoring.cased)]
    metrics += map(OwnMetric, own.metrics)
    selecting, critic = None, config.critic
    if critic.samples:
        judged: dict[str, Any] = {
            "discriminator": folder.discriminator,
            "strength": critic.strength,
            "candidates": critic.candidates,
        }
        Answer.of(judged)  # refuses one candidate before any training
        selecting = Selecting(
            critic.samples,
            lambda _, fakes: _critic(inputs, fakes, folder.generator),
            partial(_source, inputs, prompts, **judged),
            lambda sampler: _source(inputs, _for_fakes(inputs), sampler, temperature=_TEMPERATURE),
        )
    trial = Trial(
        baseline=None,
        training=Lazy(partial(_training, inputs)),
        trained=partial(_trained, inputs, folder.generator),
        source=lambda sampler, _: _source(inputs, prompts, sampler),
        before=False,
        temperatures=[config.sampling.temperature],
        given={"copy": list(asked)},
        metrics=Lazy(lambda: metrics),
        count=len(prompts),
        mask=model.tokenizer.mask,
        tokens=config.scoring.tokens,
        stream=Stream(config.seed),
        store=folder,
        progress=progress,
        warn=warn,
        selecting=selecting,
    )
    if not inputs.trained:
        trial.training()
    return trial


def _require_fit(inputs: Inputs, own: OwnCode) -> None:
    config, model = inputs.config, inputs.model.checkpoint
    if own.objective or own.method:
        raise BertganError(
            "Your own objective, plan or sampler cannot be used with prompts. Leave it out."
        )
    if config.training.estimator != "mlm" or config.training.batches != "all":
        raise BertganError(
            "Prompts and answers are trained on with the estimator mlm, and training.batches all. "
            "Use the preset finetune. For a discriminator, set critic.samples."
        )
    if not family_of(model.config):
        raise BertganError(
            f"Only models of the types {', '.join(FAMILIES)} can learn to answer, and {model.name} "
            f"is of the type {model.config.get('model_type')}. Use another."
        )


def _trained(inputs: Inputs, generator: Path) -> Sampler:
    with inputs.pairs.answering.weights(generator) as folder:
        return inputs.model.backend.sampler(folder)


def _source(inputs: Inputs, prompts: Sequence[Prompt], sampler: Sampler, **options: Any) -> Source:
    """Sample n is the answer to prompt n."""
    request = Answer.of(options | {"batch_size": inputs.config.sampling.batch_size})
    choose = chooser(inputs.model, sampler, inputs.pairs.answering, request, prompts)

    def texts(stream: Stream, samples: Ints, advance: Advance) -> list[str]:
        found = choose([prompts[number] for number in samples], stream)
        advance(1.0)
        return [answers[0] if answers else "" for answers in found]

    return Source(texts, budget.block(inputs.model.backend, choose.batches.size, True))


def _training(inputs: Inputs) -> Training:
    config, model, pairs = inputs.config, inputs.model, inputs.pairs
    settings, stream = config.training, _stream(inputs, "training")
    examples = list(pairs.training.values())
    tokens = model.tokenizer.vocabulary, pairs.answering.head
    data = split_pairs(
        examples, pairs.validation, settings.batch_size, *tokens, pairs.swapper, stream
    )
    if settings.epochs * len(data.training) > MOST_IN_TRAINING:
        raise BertganError(
            f"The steps of training must not be above {MOST_IN_TRAINING:,}. Lower training.epochs."
        )
    with pairs.answering.weights(model.checkpoint.folder) as folder:
        generator = model.backend.generator(folder)
    training = plain_training(inputs, generator, AnswerLoss(), held_out_perplexity, data, stream)
    return replace(training, figure="perplexity")


def _fake_examples(inputs: Inputs) -> Ints:
    """For each of the generator's own answers, the number of the training prompt that it is for."""
    order = Stream(inputs.config.seed).split("fakes").permutation(len(inputs.pairs.training))
    return np.resize(order, inputs.config.critic.samples)


def _for_fakes(inputs: Inputs) -> list[Prompt]:
    known = list(inputs.pairs.training)
    texts = [known[number] for number in _fake_examples(inputs)]
    return prompts_of(inputs.model, inputs.pairs.answering, texts, texts)


def _critic(inputs: Inputs, fakes: Sequence[str], generator: Path) -> AnswerCritic:
    config, model, pairs = inputs.config, inputs.model, inputs.pairs
    stream, own = _stream(inputs, "critic"), dict[int, list[Ids]]()
    examples = list(pairs.training.values())
    for number, ids in zip(_fake_examples(inputs), pairs.tokenizer.encode(fakes), strict=True):
        if ids and positions_needed(examples[number].prompt, ids) <= model.checkpoint.positions:
            own.setdefault(int(number), []).append(ids)
    return AnswerCritic(
        discriminator=critic_model(inputs, generator, stream),
        examples=examples,
        held_out=pairs.validation,
        own=own,
        swapper=pairs.swapper,
        vocabulary=model.tokenizer.vocabulary,
        epochs=config.critic.epochs,
        # Each real pair comes with a wrong one.
        batch_size=max(1, config.training.batch_size // 2),
        update=Update(**config.training.discriminator.model_dump()),
        dropout=config.training.dropout,
        stream=stream,
        schedule=schedule(config, config.training.warmup),
    )


def _stream(inputs: Inputs, purpose: str) -> Stream:
    return Stream(inputs.config.seed).split(f"{purpose}/from/{inputs.earlier.steps}")
