"""CSV for spreadsheets."""

import csv
import io
from collections.abc import Mapping, Sequence

from bertgan.domain.display import visible


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """The rows as CSV, with the first row's keys as the header and no raw control character."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return visible(text.getvalue())
