"""Doing what is left of a trial, in its folder."""

import sys
from collections import Counter
from pathlib import Path

from bertgan.config import Config, automatic, configure, described
from bertgan.experiment import places
from bertgan.experiment.matching import matched
from bertgan.ports import Progress
from bertgan.progress import warn
from bertgan.report.stored import stored_settings
from bertgan.storage.run_folder import RunFolder
from bertgan.wiring.forecast import forecast
from bertgan.wiring.inputs import Inputs
from bertgan.wiring.own import OwnCode
from bertgan.wiring.style import Style
from bertgan.wiring.trial import load_trial


def run_trial(config: Config, own: OwnCode, out: Path, progress: Progress, talk: bool) -> None:
    """Load every corpus and model, and only then begin the run or go on with it.

    With ``talk``, say how long it should take.
    """
    inputs = Inputs(config, places.revisions(RunFolder(out)))
    run = RunFolder(out, inputs.text.tokenizer, _style(inputs))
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
        for warning in () if run.trained() else inputs.text.warnings():
            warn(warning)
        if talk and (expected := forecast(inputs, trial)):
            print(expected, file=sys.stderr)
        trial.run()


def _style(inputs: Inputs) -> Style:
    """The corpus's lengths, and the sampling settings too if the trial uses them at those."""
    config, settings = inputs.config, inputs.config.sampling
    lengths = Counter(len(ids) - 2 for ids in inputs.text.selection.kept)
    if not isinstance(settings.length, str) or config.own.plan or config.own.sampler:
        return Style(lengths=lengths)
    usual = automatic.values(config, automatic.BY_DEFAULT)
    chosen = settings.model_dump(include=set(Style.model_fields))
    # What follows from the length is left to follow from the one that is asked for later.
    return Style(
        lengths=lengths, **{k: v for k, v in chosen.items() if v != usual.get(f"sampling.{k}")}
    )
