"""Doing what is left of a trial, in its folder."""

from pathlib import Path

from bertgan.config import Config, configure, described
from bertgan.experiment import places
from bertgan.experiment.matching import matched
from bertgan.ports import Progress
from bertgan.report.stored import stored_settings
from bertgan.storage.run_folder import RunFolder
from bertgan.wiring.inputs import Inputs
from bertgan.wiring.own import OwnCode
from bertgan.wiring.trial import load_trial


def run_trial(config: Config, own: OwnCode, out: Path, progress: Progress) -> None:
    """Load every corpus and model, and only then begin the run or go on with it."""
    inputs = Inputs(config, places.revisions(RunFolder(out)))
    run = RunFolder(out, inputs.text.tokenizer)
    trial, manifest = load_trial(inputs, own, run, progress), inputs.manifest()
    with run.locked():
        if not run.holds_run():
            run.begin(config.model_dump(), manifest)
        else:
            # Another process may have begun a run here while the models loaded.
            ours = described(matched(config, run, keep_models=False))
            places.check_unchanged(manifest, run)
            if run.finished():
                return
            theirs = described(configure(stored_settings(run)))
            run.go_on({key: value for key, value in ours.items() if value != theirs[key]}, manifest)
        trial.run()
