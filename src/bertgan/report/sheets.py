"""CSV for spreadsheets."""

import csv
import io
from collections.abc import Mapping, Sequence


def inert(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """The first row's keys are the header."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
