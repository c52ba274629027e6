"""Writing a table as CSV, Markdown or LaTeX, with the user's text escaped for each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from bertgan.adapters.report.arms import COLUMNS
from bertgan.adapters.report.statistics import Estimate
from bertgan.adapters.report.summary import CHANGE, Cell, Table
from bertgan.domain.display import escape_controls, escape_formula

_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|$&~#]")
_IN_A_HEADING = re.compile(rf"(?!(?<=[^\W_])_[^\W_]){_MARKDOWN.pattern}")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After a row's end, a bare [ or * would be read as an argument.
    | {"[": "{[}", "*": "{*}", "±": r"$\pm$", "−": "$-$"}
    | {"\n": r"\newline{}"}
)


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Return the rows as CSV, headed by the first row's keys, with control characters escaped."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return escape_controls(text.getvalue())


def as_csv(table: Table) -> str:
    """Return CSV with unrounded values, and columns for standard deviations and interval ends."""

    def fields(heading: str, cell: Cell) -> dict[str, object]:
        if isinstance(cell, str):
            return {heading.lower(): escape_formula(cell)}
        if not table.holds_figures(heading):
            return {heading.lower(): None}
        cell = cell or Estimate(None)
        if not table.has_sd:
            return {heading.lower() if heading.istitle() else heading: cell.value}
        if heading == CHANGE:
            return {"change": cell.value, "change_low": cell.low, "change_high": cell.high}
        return {heading.lower(): cell.value, f"{heading.lower()}_sd": cell.sd}

    rows = [
        {key: value for name in table.headings for key, value in fields(name, row[name]).items()}
        for row in table.rows
    ]
    return csv_text(rows)


def as_markdown(table: Table) -> str:
    figures = [table.holds_figures(heading) for heading in table.headings]
    # A heading may hold a corpus's name. An underscore within a word means nothing in Markdown.
    headings = [
        _IN_A_HEADING.sub(r"\\\g<0>", escape_controls(heading)) for heading in table.headings
    ]
    rows = [headings, ["--:" if figure else "---" for figure in figures]]
    rows += [
        [text if figure else _MARKDOWN.sub(r"\\\g<0>", text) for text, figure in pairs]
        for pairs in (zip(row, figures, strict=True) for row in table.texts())
    ]
    lines = (" | ".join(row).replace("\n", "<br>") for row in rows)
    return "".join(f"| {line} |\n" for line in lines)


def as_latex(table: Table) -> str:
    """Return a LaTeX ``tabular`` that needs no package."""

    def column(heading: str) -> str:
        if table.holds_figures(heading):
            return "r"
        return r"p{0.2\linewidth}" if heading.lower() in (*COLUMNS, "prompt", "references") else "l"

    def line(row: list[str]) -> str:
        return " & ".join(escape_controls(text).translate(_LATEX) for text in row) + r" \\"

    begin = rf"\begin{{tabular}}{{{''.join(map(column, table.headings))}}}"
    lines = [begin, r"\hline", line(table.headings), r"\hline", *map(line, table.texts())]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
