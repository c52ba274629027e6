"""Detecting missing or truncated files in a run folder."""

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.errors import BertganError

_ADVICE = "Restore it, or else delete {}, and the run's command makes it again."


def check_results(run: RunFolder) -> None:
    """Refuse a run that lacks samples, standard errors or log lines of its finished stages."""
    errors = run.errors()
    steps = run.manifest().get("steps", 0)
    for stage, evaluation in run.evaluations().items():
        if (found := len(run.samples(stage))) < evaluation.count:
            raise BertganError(
                f"{run.samples_file(stage)} is missing or cut short: it has {found} of the "
                f"{evaluation.count} samples that were scored. {_ADVICE.format('results.json')}"
            )
        if stage not in errors:
            raise BertganError(
                f"{run.path / 'errors.json'} is missing, or lacks the stage {stage}. "
                + _ADVICE.format("results.json")
            )
    if run.trained() and (found := len(run.training())) < steps:
        raise BertganError(
            f"{run.log} is missing or cut short: it has {found} of the {steps} steps that were "
            f"trained. {_ADVICE.format('results.json and the folder generator')}"
        )
    _check_critic(run)


def _check_critic(run: RunFolder) -> None:
    logs = {"discriminator": run.critic} if run.has_critic() else {}
    finished = (x for x in ("after", "control") if run.has_candidate(x) or run.finished())
    for model, log in (logs | {run.candidate(x).name: run.log_of(x) for x in finished}).items():
        steps = run.manifest().get(f"{log.log.stem}_steps", 0)
        if (found := len(log.training())) < steps:
            raise BertganError(
                f"{log.log} is missing or cut short: it has {found} of the {steps} steps that "
                f"were trained. {_ADVICE.format(f'results.json and the folder {model}')}"
            )


def check_models(run: RunFolder) -> None:
    """Refuse a saved model with a missing or truncated file. A fully deleted model is allowed."""
    damaged = [
        path
        for name, sizes in run.manifest().get("saved", {}).items()
        if any((run.path / name / file).exists() for file in sizes)
        for file, size in sizes.items()
        if not (path := run.path / name / file).is_file() or path.stat().st_size < size
    ]
    if damaged:
        model = damaged[0].parent
        needs_it = model == run.generator and not run.finished()
        raise BertganError(
            f"{damaged[0]} is missing or cut short. Restore it, or delete the folder {model.name} "
            + ("to train again from the start." if needs_it else "if you do not need that model.")
        )
