"""Doing what is left of a trial, in its folder."""

import sys
from collections import Counter
from pathlib import Path

from bertgan.adapters.files.files import FORMAT
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.style import Style
from bertgan.config import Config, flatten, read_settings
from bertgan.config.automatic import RULES, by_thesis
from bertgan.domain.layout import FRAME
from bertgan.ports import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial import places
from bertgan.services.trial.building import load_trial
from bertgan.services.trial.forecast import forecast
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.matching import matched


def run_trial(config: Config, own: OwnCode, out: Path, progress: Progress, talk: bool) -> None:
    """Load every corpus and model, and only then begin the run or go on with it.

    With ``talk``, say how long it should take.
    """
    inputs = Inputs(config, places.revisions(RunFolder(out)), RunFolder(out))
    run = RunFolder(out, inputs.text.tokenizer, _style(inputs))
    trial, manifest = load_trial(inputs, own, run, progress), inputs.manifest()
    with run.locked():
        if not run.holds_run():
            run.begin(inputs.config.model_dump(), manifest)
        else:
            # Another process may have begun a run here while the models loaded.
            ours = matched(config, run, keep_models=False)
            places.check_unchanged(manifest, run)
            if run.finished():
                return
            run.go_on(manifest)
            store_settings(ours, run)
        run.record_seen(inputs.text.fingerprints())
        for warning in () if run.trained() else inputs.text.warnings():
            warn(warning)
        if talk and (expected := forecast(inputs, trial)):
            print(expected, file=sys.stderr)
        trial.run()


def store_settings(config: Config, run: RunFolder) -> None:
    """Write the settings into a begun run, unless they are there in today's format."""
    if read_settings(run.config) != {"format": FORMAT} | flatten(config.model_dump(mode="json")):
        run.write_settings(config.model_dump())


def _style(inputs: Inputs) -> Style:
    """The corpus's lengths, and the sampling settings too if the trial uses them at those."""
    config, settings = inputs.config, inputs.config.sampling
    lengths = Counter(len(ids) - FRAME for ids in inputs.text.selection.kept)
    # The thesis's update teaches nothing of the corpus, so such a generator still needs the help.
    prose = by_thesis(config)
    if not isinstance(settings.length, str) or config.own.plan or config.own.sampler:
        return Style(lengths=lengths, prose=prose)
    usual = {key: rule(config) for key, rule in RULES.items()}
    chosen = settings.model_dump(include=set(Style.model_fields))
    # What follows from the length is left to follow from the one that is asked for later.
    return Style(
        lengths=lengths,
        prose=prose,
        **{k: v for k, v in chosen.items() if v != usual.get(f"sampling.{k}")},
    )
