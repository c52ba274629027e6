"""Scores for the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from bertgan.domain.display import visible
from bertgan.ports import Evaluation

if TYPE_CHECKING:
    from bertgan.report import summary


def score_table(columns: Mapping[str, Evaluation]) -> Table:
    """A row for each score, and a column for each set of samples. A score it lacks is blank."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("score", overflow="fold")
    for heading in columns:
        table.add_column(Text(visible(heading)), justify="right", overflow="fold")
    evaluations = list(columns.values())
    table.add_row("samples", *(str(each.count) for each in evaluations))
    table.add_row("mean_length", *(_figure(each.mean_length) for each in evaluations))
    names = dict.fromkeys(name for each in evaluations for name in each.scores)
    for name in sorted(names, key=lambda name: name.startswith("unique")):
        figures = (_figure(e.scores[name]) if name in e.scores else "" for e in evaluations)
        table.add_row(Text(visible(name)), *figures)
    return table


def summary_table(source: "summary.Table") -> Table:
    """One of a report's tables. It is as wide as it needs, so that no figure is broken."""
    rows = [list(map(visible, source.headings)), *source.texts()]
    width = sum(max(map(cell_len, column)) + 3 for column in zip(*rows, strict=True)) - 3
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, width=width)
    for heading in source.headings:
        figures = source.holds_figures(heading)
        table.add_column(Text(visible(heading)), justify="right" if figures else "left")
    for row in source.texts():
        table.add_row(*map(Text, row))
    return table


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
