"""``bertgan study``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from bertgan.api.report import Report
from bertgan.api.study import Study
from bertgan.cli import common, trials
from bertgan.cli.report import show_report


@trials.with_experiment_options
def study(
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the results. Default: runs/PRESET-study.",
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(
            metavar="N,N,...",
            help="The random seeds, as in 1,2,3. Default: the twenty that Longwill (2020) used.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Run the trials on the Dask cluster whose scheduler has this address. "
            "By default they run on this machine.",
        ),
    ] = None,
    keep_models: trials.KeepModels = True,
    **options: Any,
) -> None:
    """Repeat a run with several seeds, and report the means.

    If the study is stopped, the same command runs only what is missing.
    """
    experiment = trials.experiment(**options)
    plan = Study(experiment, None if seeds is None else trials.seed_list(seeds))
    out = out or plan.folder
    with trials.resumable(out):
        result = plan.run(out, scheduler=scheduler, keep_models=keep_models)
    if result.trials:
        show_report(Report(out), out / "report.html")
    for seed, reason in result.failures.items():
        common.tell(f"Error: seed {seed} failed. {reason}")
    if result.failures:
        common.tell("The same command redoes only what is missing.")
        raise Exit(1)
