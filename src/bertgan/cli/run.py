"""``bertgan run``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Option

from bertgan import process
from bertgan.api.experiment import Result
from bertgan.api.report import differing
from bertgan.cli import common, trials
from bertgan.cli.reading import format_counts, print_row_counts
from bertgan.cli.tables import brief_table
from bertgan.domain.display import as_line

_STAGES = ("before", "control", "after", "selected", "baseline", "copy", "real")
# How many samples are printed for the trained model, and for each other stage.
_SAMPLES_SHOWN_AFTER, _SAMPLES_SHOWN = 8, 3


@trials.with_experiment_options
def run(
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the results. Default: runs/PRESET-SEED or, with --from, "
            "RUN-continued.",
        ),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The random seed. Default: 9.")] = None,
    keep_models: trials.KeepModels = True,
    **options: Any,
) -> None:
    """Train a model, and score its samples before and after training.

    If the run is stopped, the same command resumes it.
    """
    process.share_cores()
    experiment = trials.experiment(out=out, seed=seed, **options)
    out = out or experiment.folder
    with trials.resumable(out):
        result = experiment.run(out, keep_models=keep_models)
    _show(result)


def _show(result: Result) -> None:
    stages = [stage for stage in _STAGES if stage in result.stages]
    print_row_counts(result.rows)
    print(
        f"{'Pairs' if result.prompts else 'Sentences'}: {format_counts(result.sentences)}",
        file=sys.stderr,
    )
    last = result.training[-1] if result.training else {}
    if best := last.get("validation", {}).get("best_epoch"):
        print(f"Epochs: {last['epoch']} trained, {best} was best", file=sys.stderr)
    for stage in stages:
        common.warn(f"{stage}: {warning}" for warning in result.stages[stage].warnings)
    common.say(f"\n{result.verdict}\n\nScores ± their standard errors:\n")
    Console().print(brief_table(result, stages), crop=False)
    if further := [stage for stage in result.stages if stage not in stages]:
        print(f"\nThe report also has {', '.join(further)}.")
    if validation := result.critic and result.critic[-1].get("validation"):
        print(
            "\nDiscriminator on {pairs} held-out pairs: AUC {auc:.2f}, accuracy {accuracy:.2f}, "
            "calibration error {calibration_error:.2f}".format(**validation)
        )
        if "recovery_auc" in validation:
            print(
                "Prompt recovery: AUC {recovery_auc:.2f}, weight {recovery_weight:.2f}".format(
                    **validation
                )
            )
    (_show_answers if result.prompts else _show_samples)(result, stages)
    common.say(f"\nThe report is {result.folder / 'report.html'}")


def _show_samples(result: Result, stages: list[str]) -> None:
    for stage in (stage for stage in stages if stage != "real"):
        print(f"\nFirst samples, {stage}:")
        for sample in result.samples[stage][
            : _SAMPLES_SHOWN_AFTER if stage == "after" else _SAMPLES_SHOWN
        ]:
            common.say(f"  {as_line(sample)}")


def _show_answers(result: Result, stages: list[str]) -> None:
    asked = list(result.prompts.items())
    for number in differing(result, _SAMPLES_SHOWN) or range(min(len(asked), _SAMPLES_SHOWN)):
        prompt, references = asked[number]
        common.say(f"\n{prompt}")
        texts = {stage: result.samples[stage][number] for stage in stages if stage != "copy"}
        for name, text in (texts | {"reference": references[0]}).items():
            common.say(f"  {name + ':':<11}" + text.replace("\n", "\n" + " " * 13))
