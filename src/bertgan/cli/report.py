"""``bertgan report``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from bertgan.adapters.report.folders import read_arms, write_report
from bertgan.adapters.report.tables import summary_table
from bertgan.cli.common import warn
from bertgan.cli.trials import seed_list
from bertgan.domain.display import visible


def report(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR...", help="Folders that bertgan run or bertgan study wrote."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder to write to. Default: the one folder given, or ./comparison.",
        ),
    ] = None,
    seeds: Annotated[
        str, Option(metavar="N,N,...", help="Warn if a study lacks any of these seeds.")
    ] = "",
) -> None:
    """Write an HTML report and tables for a run or a study, or compare several."""
    expected = seed_list(seeds)
    show_report(folders, expected, write_report(*folders, out=out, seeds=expected))


def show_report(folders: Sequence[Path], seeds: Sequence[int], page: Path) -> None:
    from bertgan.adapters.report import summary  # SciPy is slow to import

    arms = read_arms(folders, seeds)
    for table in summary.score_tables(arms):
        print(table.title)
        Console().print(summary_table(table), crop=False)
        print()
    warn(summary.cautions(arms))
    print(visible(f"The report is {page}, and its tables are in {page.with_name('tables')}"))
