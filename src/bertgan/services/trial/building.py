"""From the settings to a whole trial."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from typing import Any

from bertgan.adapters.huggingface.weights import read_config
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, refitted
from bertgan.domain.noise import Stream
from bertgan.domain.training.adversary import new_head
from bertgan.domain.training.critic import Critic
from bertgan.domain.trial import Lazy, Selecting, Trial
from bertgan.ports import Sampler
from bertgan.ports.generator import Update
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial.answer_task import AnswerTask
from bertgan.services.trial.earlier import earlier_discriminator
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.objectives import schedule
from bertgan.services.trial.task import Judging, Task
from bertgan.services.trial.text_task import TextTask

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")


def task_of(config: Config, run: RunFolder | None = None) -> Task:
    """Choose the kind of trial, and settle the automatic settings for its data and its model."""
    kind = AnswerTask if config.data.prompt_column else TextTask
    inputs = Inputs(config, run, kind.samples_before(config))
    if config.automatic:
        found = kind(inputs).found().model_copy(update={"by_position": config.found.by_position})
        inputs.config = refitted(config, found)
    return kind(inputs)


def load_trial(task: Task, own: OwnCode, run: RunFolder, progress: Progress) -> Trial:
    """Return a trial with its models loaded, so that none can fail hours in. Nothing is written."""
    config, stages, selecting = task.config, task.stages(own, run, progress), None
    if config.critic.samples:
        judging = task.judging(own, run)
        critic = partial(_critic, task, judging, run)
        selecting = Selecting(config.critic.samples, critic, judging.selected, judging.fakes)
    trial = Trial(
        baseline=Lazy(stages.baseline) if stages.baseline else None,
        training=Lazy(partial(task.training, own)),
        trained=partial(task.load_sampler, run.generator),
        source=stages.source,
        before=task.samples_before(config),
        temperatures=stages.temperatures,
        given=stages.given,
        metrics=Lazy(lambda: [*stages.metrics(), *map(OwnMetric, own.metrics)]),
        count=stages.count,
        mask=task.model.tokenizer.mask,
        tokens=config.scoring.tokens,
        stream=Stream(config.seed),
        store=run,
        progress=progress,
        warn=warn,
        fit=stages.fit,
        selecting=selecting,
    )
    for part in None if task.inputs.trained else trial.training, trial.metrics, trial.baseline:
        if part is not None:
            part()
    return trial


def models_of(task: Task) -> dict[str, Any]:
    """Return the models that the settings name and that the trial still needs, by role."""
    return ({} if task.inputs.trained else {"model": task.model.checkpoint}) | task.models()


def manifest_of(task: Task) -> dict[str, Any]:
    """Return what the results depend on, besides the settings."""
    backend, models, files = task.model.backend, models_of(task), task.inputs.files
    versions = {library: version(library) for library in _LIBRARIES + backend.libraries}
    versions |= getattr(models.get("judge"), "versions", {})  # fairseq has its own environment
    return {
        "versions": {"python": platform.python_version()} | versions,
        "device": backend.device,
        "precision": backend.precision,
        "training_precision": getattr(backend, "training_precision", "float32"),
        "models": {role: {"name": m.name, "revision": m.revision} for role, m in models.items()},
        "corpora": {name: {"sha256": corpus.sha256} for name, corpus in files.items()},
        "rows": {name: corpus.rows for name, corpus in files.items()},
        "sentences": task.counts(),
    } | ({"start": asdict(task.inputs.earlier)} if task.config.training.start_from else {})


def _critic(
    task: Task, judging: Judging, run: RunFolder, sampler: Sampler, fakes: Sequence[str]
) -> Critic:
    """Start from the earlier run's discriminator, or else from the generator with a new head."""
    config, model, stream = task.config, task.model, task.inputs.stream("critic")
    data, earlier = judging.data(sampler, fakes, stream), earlier_discriminator(config)
    if earlier and read_config(earlier)["vocab_size"] != read_config(run.generator)["vocab_size"]:
        earlier = None  # it reads text in another encoding
    head = None if earlier else new_head(stream, model.shape("hidden_size"))
    return Critic(
        discriminator=model.backend.discriminator(earlier or run.generator, head),
        data=data,
        update=Update(**config.training.discriminator.model_dump()),
        dropout=config.training.dropout,
        vocabulary=model.tokenizer.vocabulary,
        stream=stream,
        schedule=schedule(config, judging.warmup),
    )
