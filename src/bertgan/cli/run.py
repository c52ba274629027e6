"""``bertgan run``."""

import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Option

from bertgan.adapters.report.arms import COLUMNS
from bertgan.adapters.report.folders import read_arms
from bertgan.adapters.report.tables import brief_table
from bertgan.api.experiment import Result
from bertgan.cli import common, trials
from bertgan.cli.reading import account, listed
from bertgan.domain.display import visible
from bertgan.paths import expanded

# Of the trained model, and of each other stage.
_SHOWN_AFTER, _SHOWN = 8, 3


def run(
    source: trials.Preset = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the results. Default: runs/PRESET-SEED or, with --from, "
            "RUN-continued.",
        ),
    ] = None,
    seed: common.Seed = None,
    changes: trials.Changes = None,
    corpora: trials.Corpora = None,
    column: trials.Column = None,
    test: trials.Test = None,
    model: common.Model = None,
    start_from: trials.StartFrom = None,
    keep_models: trials.KeepModels = True,
    backend: common.Backend = None,
    device: common.Device = None,
) -> None:
    """Train a model, and score its samples before and after training.

    If the run is stopped, the same command goes on from where it was.
    """
    stored = (out or Path(f"{start_from}-continued")) / "config.toml"
    if start_from and not expanded(start_from).exists() and expanded(stored).is_file():
        source = str(expanded(stored))  # the earlier run is gone, and this one has its settings
    experiment = trials.experiment(
        source,
        changes,
        corpora,
        column,
        test,
        start_from,
        model=model,
        seed=seed,
        backend=backend,
        device=device,
    )
    if earlier := experiment.config.training.start_from:
        out = out or Path(f"{earlier}-continued")
    out = out or Path("runs", f"{Path(source or trials.PRESET).stem}-{experiment.config.seed}")
    with trials.resumable(out):
        result = experiment.run(out, keep_models=keep_models)
    _show(result)


def _show(result: Result) -> None:
    from bertgan.adapters.report.verdict import best_epoch, verdict  # SciPy is slow to import

    [arm] = read_arms([result.folder])
    stages = {stage: result.stages[stage] for stage in COLUMNS if stage in result.stages}
    account(result.rows)
    print(f"Sentences: {listed(result.sentences)}", file=sys.stderr)
    if best := best_epoch(result.training):
        print(f"Epochs: {result.training[-1]['epoch']} trained, {best} was best", file=sys.stderr)
    for stage, evaluation in stages.items():
        common.warn(f"{stage}: {warning}" for warning in evaluation.warnings)
    print("\nScores ± their standard errors:\n")
    Console().print(brief_table(stages, arm.trials[0].errors), crop=False)
    if further := [stage for stage in result.stages if stage not in stages]:
        print(f"\nThe report also has {', '.join(further)}.")
    if validation := result.critic and result.critic[-1].get("validation"):
        print(
            "\nCritic on {pairs} held-out pairs: AUC {auc:.2f}, accuracy {accuracy:.2f}, "
            "calibration error {calibration_error:.2f}".format(**validation)
        )
    for stage in (stage for stage in stages if stage != "real"):
        print(f"\nFirst samples, {stage}:")
        for sample in result.samples[stage][: _SHOWN_AFTER if stage == "after" else _SHOWN]:
            print(f"  {visible(sample)}")
    print(f"\n{visible(verdict(arm))}")
    print(f"\nThe report is {visible(str(result.folder / 'report.html'))}")
