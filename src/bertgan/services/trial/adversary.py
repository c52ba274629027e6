"""Building the discriminator of a generator that writes from left to right, and their contest."""

from dataclasses import replace
from functools import partial
from typing import Any

from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.models import discriminators
from bertgan.adapters.models.discriminators import RECOVERY, LoadedDiscriminator
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.answering.training import held_out_perplexity, split_pairs
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.gan.contest import Contest
from bertgan.domain.gan.objective import GROUP, GroupPolicyGradient
from bertgan.domain.gan.prompts import Practice
from bertgan.domain.gan.sampling import Rollouts
from bertgan.domain.gan.warm_up import BATCH, WarmUp
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example
from bertgan.domain.text.splits import Split
from bertgan.domain.training.adversary import new_head
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Training
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.generator import Update
from bertgan.requests import BatchOptions
from bertgan.services.drawing import budget
from bertgan.services.trial.earlier import earlier_discriminator
from bertgan.services.trial.left_to_right import LeftToRightTask
from bertgan.services.trial.objectives import plain_training, schedule
from bertgan.services.trial.task import limited

# Unless critic.samples says otherwise, the classifier warms up on at most this many fakes.
_FAKES = 2048


def contest(task: LeftToRightTask, run: RunFolder) -> Contest:
    """Return the part of a trial that the preset ``gan`` adds. Bad prompts are refused here."""
    practice = _practice(task)
    return Contest(
        critic=partial(warm_up, task, run),
        adversarial=partial(_adversarial, task, run, practice),
        control=partial(_further_training, task, run, "control"),
        sampler=lambda name: task.model.backend.sampler(run.candidate(name)),
        store=run,
        paired_errors=task.paired_errors,
    )


def warm_up(task: LeftToRightTask, run: RunFolder, sampler: Sampler) -> Critic:
    """Return the training of a new discriminator, against this fixed generator."""
    config, stream = task.config, task.inputs.stream("critic")
    loaded, start = _untrained(task, run, stream)
    backwards = _backwards(task, loaded, stream) if loaded.writing else None
    data = WarmUp(
        discriminator=loaded.model,
        rollouts=_rollouts(task, sampler),
        training=task.asked(task.data.training),
        held_out=task.asked(task.data.real),
        backwards=backwards,
        epochs=config.critic.epochs,
        fakes=config.critic.samples or min(_FAKES, 4 * len(task.data.training)),
        cost=_cost(task, start),
        stream=stream,
    )
    return Critic(
        discriminator=loaded.model.classifier,
        data=data,
        update=Update(**config.training.discriminator.model_dump()),
        dropout=config.training.dropout,
        vocabulary=loaded.model.vocabulary,
        stream=stream,
        schedule=schedule(config, config.training.warmup),
        whole=loaded,
        others={"recovery": data} if backwards else {},
    )


def _untrained(
    task: LeftToRightTask, run: RunFolder, stream: Stream
) -> tuple[LoadedDiscriminator, Checkpoint]:
    """Start from the earlier run's discriminator, or ``critic.model``, or else the generator."""
    column, earlier = task.config.data.prompt_column, earlier_discriminator(task.config)
    if earlier and (earlier / RECOVERY).is_file() == bool(column):
        start, head = checkpoints.fetch(str(earlier)), None
    else:
        start = task.inputs.critic or checkpoints.fetch(str(run.generator))
        head = new_head(stream, start.width)
    if not column:
        return discriminators.of_texts(start, task.model.backend, head), start
    prompts = list({pair.prompt for pair in task.data.training})
    return discriminators.to_learn_pairs(start, task.model.backend, head, column, prompts), start


def _backwards(task: LeftToRightTask, loaded: LoadedDiscriminator, stream: Stream) -> Split:
    """Return the training pairs, with each answer as a prompt."""
    writing = loaded.writing
    assert writing
    prompts, answers, _ = zip(*task.data.training, strict=True)
    examples = [Example(a, [prompt]) for prompt, a in loaded.model.pairs(prompts, answers)]
    swapper = Swapper.of(examples, writing.pretrained, writing.tokenizer, writing.template)
    return limited(
        task.config, split_pairs(examples, [], 2 * BATCH, writing.template, swapper, stream)
    )


def _further_training(task: LeftToRightTask, run: RunFolder, name: str, steps: int) -> Training:
    """Return ordinary training of the fine-tuned model. Both ways get the same batches."""
    stream = task.inputs.stream("further")
    split = task.split(stream).lasting(steps)
    training = plain_training(
        task.inputs, run.candidate("before"), split, held_out_perplexity, stream
    )
    return replace(
        training,
        objective=task.objective(stream),
        epochs=1,
        update=replace(training.update, rate=task.config.gan.rate),
        task=name,
        rate_setting="gan.rate",
    )


def _adversarial(
    task: LeftToRightTask, run: RunFolder, practice: Practice
) -> tuple[Training, LoadedDiscriminator]:
    config, saved = task.config, checkpoints.fetch(str(run.discriminator))
    load: Any = partial(discriminators.of_texts, head=None)
    loaded = (discriminators.of_pairs if config.data.prompt_column else load)(
        saved, task.model.backend
    )
    training = _further_training(task, run, "gan", config.gan.steps)
    update = Update(**config.training.discriminator.model_dump())
    frozen = None
    if loaded.model.recovery and "consensus" in config.gan.rewards:
        frozen = _rollouts(task, task.model.backend.sampler(run.candidate("before")))
    objective = GroupPolicyGradient(
        practice=practice,
        rollouts=_rollouts(task, training.generator.sampler()),
        discriminator=loaded.model,
        update=replace(update, rate=update.rate / 2),
        rewards=config.gan.rewards,
        prompts=config.gan.batch_size,
        plain=training.objective,
        cost=_cost(task, saved),
        frozen=frozen,
    )
    return replace(training, objective=objective, discriminator=loaded.model.classifier), loaded


def _practice(task: LeftToRightTask) -> Practice:
    asked = task.asked([Pair(text, "") for text in task.data.practised])
    if long := [each for each in asked if not task.start.template.fits(each.ids, [0])]:
        raise BertganError(
            f"A prompt in {task.config.gan.prompts} has {len(long[0].ids)} tokens, which leaves "
            f"the model no room to answer: {long[0].text!r:.60}. Shorten it, or delete it."
        )
    return Practice(
        training=task.asked(task.data.training),
        unanswered=[each._replace(answers=()) for each in asked],
        decode=lambda ids: task.start.tokenizer.decode(ids).strip(),
        held_out=task.data.holds_out,
    )


def _rollouts(task: LeftToRightTask, sampler: Sampler) -> Rollouts:
    """An answer may be as long as the longest in training."""
    writing, request = task.writing, BatchOptions(batch_size=task.config.sampling.batch_size)
    longest = writing.record.longest + 1
    prompt = max(len(each.prompt) for each in task.examples)
    size = budget.prompt_batch_size(task.model, request, GROUP, longest, prompt)
    batches = AdaptiveBatchSize(size, warn=warn)
    return Rollouts(writing.search(sampler, longest), writing.tokenizer, batches)


def _cost(task: LeftToRightTask, discriminator: Checkpoint) -> float:
    """Return the discriminator's size relative to the generator's, without their embeddings."""
    ours, theirs = (each.layers * each.width**2 for each in (discriminator, task.model.checkpoint))
    return ours / theirs
