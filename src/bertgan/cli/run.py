"""``bertgan run``."""

import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Exit, Option

from bertgan.cli.common import Backend, Device, Seed, assignments, given, warn
from bertgan.experiment import Experiment, Result
from bertgan.report.tables import score_table

_SAMPLES_SHOWN = 3


def run(
    source: Annotated[
        str, Argument(metavar="[PRESET|FILE.toml]", help="tiny, quick, thesis, or a file.")
    ] = "quick",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: runs/NAME-SEED.")
    ] = None,
    seed: Seed = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
    backend: Backend = None,
    device: Device = None,
) -> None:
    """Run one trial, or go on with one that was stopped."""
    settings = assignments(changes or [])
    settings |= given({"seed": seed, "backend": backend, "device": device})
    load = Experiment.from_file if source.lower().endswith(".toml") else Experiment.from_preset
    experiment = load(source, **settings)
    out = out or Path("runs", f"{Path(source).stem}-{experiment.config.seed}")
    try:
        result = experiment.run(out)
    except KeyboardInterrupt:
        print(f"Stopped. The same command goes on from what is in {out}.", file=sys.stderr)
        raise Exit(130) from None
    _show(result)


def _show(result: Result) -> None:
    stages = [stage for stage in ("before", "after", "baseline") if stage in result.stages]
    Console().print(score_table({stage: result.stages[stage] for stage in stages}))
    for stage in stages:
        print(f"\nFirst samples, {stage}:")
        for sample in result.samples[stage][:_SAMPLES_SHOWN]:
            print(f"  {sample}")
        warn(f"{stage}: {warning}" for warning in result.stages[stage].warnings)
    if validation := result.training[-1].get("validation"):
        print(
            "\nDiscriminator on {pairs} validation pairs: accuracy {accuracy:.2f}, "
            "AUC {auc:.2f}".format(**validation)
        )
    print(f"\nSamples, scores and trained models are in {result.folder}")
