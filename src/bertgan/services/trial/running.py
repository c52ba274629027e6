"""What can be done with a trial: fetch its inputs, check it, or run it in a folder."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bertgan.adapters.files.files import FORMAT
from bertgan.adapters.progress import progress_context, silent, warn
from bertgan.adapters.report.folders import read_arms
from bertgan.adapters.report.kinds import main_scores
from bertgan.adapters.report.verdict import verdict
from bertgan.adapters.runs import migrate
from bertgan.adapters.runs.result import Result
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import stored_settings
from bertgan.config import Config, configure, flatten, read_settings
from bertgan.errors import BertganError
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.report import has_page, write_page
from bertgan.services.trial.building import load_trial, manifest_of, models_of, task_of
from bertgan.services.trial.cards import write_cards
from bertgan.services.trial.forecast import forecast
from bertgan.services.trial.matching import check_unchanged, matched
from bertgan.services.trial.setup import Setup


def download(config: Config) -> dict[str, Path]:
    task = task_of(config)
    paths = {name: corpus.path for name, corpus in task.inputs.files.items() if corpus.path}
    return paths | {model.name: model.folder for model in models_of(task).values()}


def check(setup: Setup) -> None:
    """Load all that a run would, and write nothing."""
    _require_code(setup)
    load_trial(task := task_of(setup.config), setup.own, RunFolder(Path()), silent)
    manifest_of(task)


def finished(config: Config, out: Path) -> bool:
    run = RunFolder(out)
    return run.holds_run() and bool(matched(config, run, keep_models=False)) and run.finished()


def run_trial(setup: Setup, out: Path, keep_models: bool, progress: bool | Progress) -> Result:
    """Begin the trial in a folder, go on with it, or only open it."""
    run = RunFolder(out)
    config = matched(setup.config, run, keep_models) if run.holds_run() else setup.config
    if working := not run.finished():
        _require_code(setup)
        for warning in setup.warnings:
            warn(warning)
        with progress_context(progress) as shown:
            _work(config, setup.own, out, shown, talk=progress is True)
    else:
        with suppress(BertganError):  # a folder that cannot be written to still opens
            _store_settings(configure(stored_settings(run)), run)
    run.tidy(keep_models)
    [arm] = read_arms([out])
    if working or not has_page(out):
        write_page([arm], out, {})
    [result], main = arm.trials, main_scores(arm.signatures)
    result = replace(result, folder=out, main_scores=main, verdict=verdict(arm))
    with suppress(BertganError):  # a folder that cannot be written to still opens
        if working:
            write_cards(run, configure(stored_settings(run)), result)
        for log in run.logs():
            log.mend_curves()
    return result


def _require_code(setup: Setup) -> None:
    given, recorded = setup.own.names(), setup.config.own
    if missing := [names for role, names in recorded if names and f"own.{role}" not in given]:
        listed = ", ".join(each if isinstance(each, str) else ", ".join(each) for each in missing)
        raise BertganError(
            f"These settings need your own {listed}. In Python, give the same code to "
            "Experiment.from_file."
        )


def _work(config: Config, own: OwnCode, out: Path, progress: Progress, talk: bool) -> None:
    """Load every corpus and model, and only then write. With ``talk``, say how long it may take."""
    task = task_of(config, RunFolder(out))
    run = task.folder(out)
    trial, manifest = load_trial(task, own, run, progress), manifest_of(task)
    with run.locked():
        if not run.holds_run():
            run.begin(task.config.model_dump(), manifest)
        else:
            # Another process may have begun a run here while the models loaded.
            ours = matched(config, run, keep_models=False)
            check_unchanged(manifest, run)
            if run.finished():
                return
            if aside := migrate.set_aside_training(out):
                warn(
                    "An earlier release began this training, in a way that has since changed. It "
                    f"starts again, and the old snapshot is kept in {aside}."
                )
            run.go_on(manifest)
            _store_settings(ours, run)
        run.record_seen(task.data.fingerprints())
        if prompts := task.prompts():
            run.record_prompts(prompts)
        for warning in () if run.trained() else task.data.warnings():
            warn(warning)
        if talk and (expected := forecast(task, trial)):
            print(expected, file=sys.stderr)
        trial.run()


def _store_settings(config: Config, run: RunFolder) -> None:
    """Write the settings into a begun run, unless its file says just that."""
    if read_settings(run.config) != {"format": FORMAT} | flatten(config.model_dump(mode="json")):
        run.write_settings(config.model_dump())
