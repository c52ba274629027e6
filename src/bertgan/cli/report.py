"""``bertgan report``."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from bertgan.api.report import Report
from bertgan.cli.common import say, warn
from bertgan.cli.tables import summary_table
from bertgan.cli.trials import seed_list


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
    found = Report(*folders, seeds=seed_list(seeds))
    show_report(found, found.write(out))


def show_report(found: Report, page: Path) -> None:
    for verdict in found.verdicts:
        say(f"{verdict}\n")
    for table in found.tables:
        print(table.title)
        Console().print(summary_table(table), crop=False)
        print()
    warn(found.warnings)
    say(f"The report is {page}, and its tables are in {page.with_name('tables')}")
