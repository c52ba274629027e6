"""``bertgan run``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option

from bertgan.cli import common
from bertgan.cli.reading import account, listed
from bertgan.domain.display import visible
from bertgan.experiment import Result
from bertgan.report.arms import COLUMNS
from bertgan.report.tables import score_table

_SAMPLES_SHOWN = 3


def run(
    source: common.Preset = "quick",
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the results. Default: runs/PRESET-SEED or, with --from, "
            "RUN-continued.",
        ),
    ] = None,
    seed: common.Seed = None,
    changes: common.Changes = None,
    corpora: common.Corpora = None,
    column: common.Column = None,
    test: common.Test = None,
    model: common.Model = None,
    start_from: common.StartFrom = None,
    keep_models: common.KeepModels = True,
    backend: common.Backend = None,
    device: common.Device = None,
) -> None:
    """Train a model, and score its samples before and after training.

    If the run is stopped, the same command goes on from where it was.
    """
    experiment = common.experiment(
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
    out = out or Path("runs", f"{Path(source).stem}-{experiment.config.seed}")
    with common.resumable(out):
        result = experiment.run(out, keep_models=keep_models)
    _show(result)


def _show(result: Result) -> None:
    stages = [stage for stage in COLUMNS if stage in result.stages]
    Console().print(score_table({stage: result.stages[stage] for stage in stages}))
    if further := [stage for stage in result.stages if stage not in stages]:
        print(f"\nThe report also has {', '.join(further)}.")
    for stage in stages:
        print(f"\nFirst samples, {stage}:")
        for sample in result.samples[stage][:_SAMPLES_SHOWN]:
            print(f"  {visible(sample)}")
        common.warn(f"{stage}: {warning}" for warning in result.stages[stage].warnings)
    account(result.rows)
    print(f"Sentences: {listed(result.sentences)}", file=sys.stderr)
    _show_validation(result.training)
    if validation := result.critic and result.critic[-1].get("validation"):
        print(
            "\nCritic on {pairs} held-out pairs: AUC {auc:.2f}, accuracy {accuracy:.2f}, "
            "calibration error {calibration_error:.2f}".format(**validation)
        )
    print(f"\nThe run, with its report.html, is in {visible(str(result.folder))}")


def _show_validation(log: list[dict[str, Any]]) -> None:
    epochs = [record["validation"] for record in log if "validation" in record]
    validation = epochs[-1] if epochs else {}
    if best := validation.get("best_epoch"):
        validation = epochs[best - 1]
        print(
            f"\nOf the {len(epochs)} epochs that were trained, epoch {best} was best and is kept."
        )
    if "mlm_loss" in validation:
        print(
            "\nMasked-LM loss on {sentences} held-out sentences: {mlm_loss:.2f}".format(
                **validation
            )
        )
    if before := log and log[0].get("validation_before"):
        print(
            f"Perplexity bound on them: {before['perplexity_bound']:,.1f} before training, and "
            f"{validation['perplexity_bound']:,.1f} after"
        )
    if "auc" in validation:
        print(
            "\nDiscriminator on {pairs} validation pairs: accuracy {accuracy:.2f}, "
            "AUC {auc:.2f}".format(**validation)
        )
