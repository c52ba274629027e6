"""From the settings to a whole trial."""

import platform
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from typing import Any

from bertgan.adapters.huggingface.cards import base_model
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import family_of
from bertgan.adapters.huggingface.record import KEY
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, refitted
from bertgan.domain.noise import Stream
from bertgan.domain.trial import Lazy, Selecting, Trial
from bertgan.errors import BertganError
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial.adversary import contest
from bertgan.services.trial.answer_task import AnswerTask
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.left_to_right import LeftToRightTask
from bertgan.services.trial.prose_task import ProseTask
from bertgan.services.trial.task import Task
from bertgan.services.trial.text_task import TextTask

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")


def task_of(config: Config, run: RunFolder | None = None) -> Task:
    """Choose the kind of trial, and settle the automatic settings for its data and its model."""
    inputs = Inputs(config, run)
    model, column = inputs.model.checkpoint, config.data.prompt_column
    if config.automatic:
        task = (AnswerTask if column else TextTask if model.masked else ProseTask)(inputs)
        writes = model.config.get(KEY, {}).get("column")
        facts = {
            "texts": task.data.units,
            "width": model.width,
            "architecture": _architecture(model),
            "fine_tuned": writes is not None and bool(writes) == bool(column),
            "by_position": config.found.by_position,
        }
        config = inputs.config = refitted(config, task.found().model_copy(update=facts))
    if column:
        return AnswerTask(inputs)
    if config.training.order == "left-to-right":
        return ProseTask(inputs)
    if config.gan.enabled or not model.masked:
        raise BertganError(
            f"{'The preset gan' if model.masked else model.name} can only write from left to "
            "right. Set training.order to auto."
        )
    return TextTask(inputs)


def load_trial(task: Task, own: OwnCode, run: RunFolder, progress: Progress) -> Trial:
    """Return a trial with its models loaded, so that none can fail hours in. Nothing is written."""
    config, stages, selecting = task.config, task.stages(own, run, progress), None
    if config.critic.samples:
        judging = task.judging(own, run)
        selecting = Selecting(judging.fakes, judging.critic, judging.selected)
    adversarial = config.gan.enabled and isinstance(task, LeftToRightTask)
    trial = Trial(
        baseline=Lazy(stages.baseline) if stages.baseline else None,
        training=Lazy(partial(task.training, own)),
        trained=partial(task.load_sampler, run.generator),
        source=stages.source,
        before=task.inputs.before,
        temperatures=stages.temperatures,
        given=stages.given,
        metrics=Lazy(lambda: [*stages.metrics(), *map(OwnMetric, own.metrics)]),
        count=stages.count,
        mask=stages.mask,
        tokens=config.scoring.tokens,
        stream=Stream(config.seed),
        store=run,
        progress=progress,
        warn=warn,
        fit=stages.fit,
        selecting=selecting,
        untrained=stages.untrained,
        contest=contest(task, run) if adversarial else None,  # type: ignore[arg-type]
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
        "base_model": base_model(task.model.checkpoint),
        "corpora": {name: {"sha256": corpus.sha256} for name, corpus in files.items()},
        "rows": {name: corpus.rows for name, corpus in files.items()},
        "sentences": task.counts(),
    } | ({"start": asdict(task.inputs.earlier)} if task.config.training.start_from else {})


def _architecture(model: Checkpoint) -> str:
    if model.masked:
        return "bert" if family_of(model.config) else "masked"
    if model.config.get("is_encoder_decoder"):
        return "t5" if "t5" in model.config["model_type"] else "encoder-decoder"
    return "causal"
