"""Scores for the terminal."""

from collections.abc import Mapping

from rich import box
from rich.table import Table
from rich.text import Text

from bertgan.ports import Evaluation


def score_table(columns: Mapping[str, Evaluation]) -> Table:
    """A row for each score, and a column for each set of samples."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("score", overflow="fold")
    for heading in columns:
        table.add_column(Text(heading), justify="right", overflow="fold")
    evaluations = list(columns.values())
    table.add_row("samples", *(str(each.count) for each in evaluations))
    table.add_row("mean_length", *(_figure(each.mean_length) for each in evaluations))
    for name in sorted(evaluations[0].scores, key=lambda name: name.startswith("unique")):
        table.add_row(Text(name), *(_figure(each.scores[name]) for each in evaluations))
    return table


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
