"""``bertgan report``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from bertgan.cli.common import seed_list, warn
from bertgan.report.folders import read_arms, write_report
from bertgan.report.tables import summary_table


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Runs or studies.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to write. Default: DIR, or comparison for several."),
    ] = None,
    seeds: Annotated[
        str, Option(metavar="N,N,...", help="Further seeds that each study should have.")
    ] = "",
) -> None:
    """Write the tables and the page of a run, a study, or several side by side."""
    expected = seed_list(seeds)
    show_report(folders, expected, write_report(*folders, out=out, seeds=expected))


def show_report(folders: Sequence[Path], seeds: Sequence[int], page: Path) -> None:
    from bertgan.report import summary  # SciPy is slow to import

    arms = read_arms(folders, seeds)
    for table in summary.score_tables(arms):
        print(table.title)
        Console().print(summary_table(table), crop=False)
        print()
    warn(summary.cautions(arms))
    print(f"The report is {page}, and its tables are in {page.with_name('tables')}")
