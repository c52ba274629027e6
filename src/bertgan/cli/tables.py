"""Scores for the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from bertgan.api.experiment import Result
from bertgan.api.report import Table as ReportTable
from bertgan.domain.display import decimals, escape_controls
from bertgan.ports.metric import Evaluation

# A table of more columns than this gets less padding, and loses a shared suffix such as .txt.
_MAX_PADDED_COLUMNS = 4


def score_table(columns: Mapping[str, Evaluation]) -> Table:
    """Return a table with a row per score and a column per set of samples."""
    names = dict.fromkeys(name for each in columns.values() for name in each.scores)
    names = dict.fromkeys(sorted(names, key=lambda name: name.startswith("unique")))
    figures = {
        heading: [
            str(each.count),
            _format_score(each.mean_length),
            *(
                _format_score(each.scores[n], decimals(n)) if n in each.scores else ""
                for n in names
            ),
        ]
        for heading, each in columns.items()
    }
    tight = len(columns) > _MAX_PADDED_COLUMNS
    if tight and len(suffixes := {PurePath(heading).suffix for heading in columns}) == 1:
        figures = {heading.removesuffix(*suffixes): each for heading, each in figures.items()}
    padding = (0, 0, 0, 1) if tight else (0, 1)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    table.add_column("score", overflow="fold")
    for heading, column in figures.items():
        # If the table is too wide, headings wrap but numbers do not.
        widest = max(map(len, column))
        table.add_column(
            Text(escape_controls(heading)), justify="right", overflow="fold", min_width=widest
        )
    for name, *row in zip(["samples", "mean_length", *names], *figures.values(), strict=True):
        table.add_row(Text(escape_controls(name)), *row)
    return table


def brief_table(result: Result, stages: Sequence[str]) -> Table:
    """Return a table of a trial's main scores and standard errors, with a column per stage."""
    columns = {stage: result.stages[stage] for stage in stages}
    errors = result.errors
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("", overflow="fold")
    for stage in columns:
        table.add_column(stage, justify="right", no_wrap=True)
    table.add_row("texts", *(str(each.count) for each in columns.values()))
    for name in result.main_scores:
        cells = (
            _with_error(each.scores[name], errors[stage].get(name)) if name in each.scores else ""
            for stage, each in columns.items()
        )
        table.add_row(Text(escape_controls(name)), *cells)
    return table


def summary_table(source: ReportTable) -> Table:
    """Convert a report's table for the terminal, wide enough that no number wraps."""
    rows = [list(map(escape_controls, source.headings)), *source.texts()]
    width = sum(max(map(cell_len, column)) + 3 for column in zip(*rows, strict=True)) - 3
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, width=width)
    for heading in source.headings:
        figures = source.holds_figures(heading)
        table.add_column(Text(escape_controls(heading)), justify="right" if figures else "left")
    for row in source.texts():
        table.add_row(*map(Text, row))
    return table


def _with_error(value: float | None, error: float | None) -> str:
    """Format ``value ± error``, with fewer decimals for larger values.

    >>> _with_error(186.27, 20.4), _with_error(8.931, 0.52), _with_error(3.0, None)
    ('186 ± 20', '8.9 ± 0.5', '3.0')
    """
    if value is None:
        return "undefined"
    places = 0 if abs(value) >= 100 else 2 if 0 < abs(value) < 1 else 1
    return " ± ".join(f"{each:,.{places}f}" for each in (value, error) if each is not None)


def _format_score(value: float | None, places: int = 2) -> str:
    return "undefined" if value is None else f"{value:.{places}f}"
