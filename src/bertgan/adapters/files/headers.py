"""Finding the separator and the header of a CSV or TSV file.

The header is the first row that names the text column, and only titles may stand above it. If no
row names it, the table must have one column, and its first row is the header.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from bertgan.adapters.files.rows import NO_HEADER, Reading
from bertgan.errors import BertganError

#: The candidate separators. The comma is last, so it loses a tie, since prose is full of commas.
SEPARATORS = "\t|;,"
#: A separator that never occurs, so a table of one column may hold the real ones unquoted.
NO_SEPARATOR = "\x1f"
# These lines are skipped: a comment (but not the header "#id,text"), Excel's "sep=" line, or a
# blank line.
_SKIPPED = re.compile(r"#(?!\S*[\t|;,])|sep=|\s*$")
_VALUE = re.compile(r"[=:]\s*\S|\w\[")


class Header(NamedTuple):
    """A table's separator and columns."""

    separator: str
    #: The line on which the header begins, or 0 if there is none.
    line: int
    names: list[str]
    #: The 0-based index of the text column.
    place: int


class _Preview(NamedTuple):
    """The first 50 non-blank rows, keyed by line number, as one candidate separator splits them."""

    separator: str
    rows: dict[int, list[str]]
    #: The most common number of cells above 1, and the fraction of the rows that have that many.
    width: int
    share: float


def find_header(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """Find the header row and the separator, or raise an error if they are ambiguous."""
    previews = _previews(lines, kind, start=len(list(takewhile(_SKIPPED.match, lines[:-1]))))
    cure = f"If the file has no header, set {reading.option('format')} to {kind}{NO_HEADER}."
    unclear = f"Name the text column with {reading.option('column')}. {cure}"
    for separator, rows, *_ in previews:
        for line, row in rows.items():
            if not (places := reading.matches(row)) or (len(row) < 2 and separator in SEPARATORS):
                continue
            if len(row) == 1 and len(previews[0].rows.get(line, row)) > 1:
                continue  # this cell is a whole row of names, such as "id,review"
            if line > min(rows) and not _is_header_below_titles(line, rows, reading):
                raise BertganError(
                    f"It is not clear whether line {min(rows)} or line {line} of {name} is its "
                    f"header. {unclear}"
                )
            if len(places) > 1:
                raise BertganError(f"{name} has two columns {row[places[0]]!r}. Rename one.")
            return Header(separator, line, row, places[0])
    wide = [row for row in previews[0].rows.values() if count_filled(row) > 1]
    separator, rows, *_ = previews[-1 if wide else 0]  # the rows may all end in a separator
    (line, first), (below, second), *_ = *rows.items(), (0, [""]), (0, [""])
    if wide and (count_filled(previews[0].rows.get(line, [])) > 1 or all(map(_is_name, wide[0]))):
        raise BertganError(f"{reading.lacking(name, wide[0])} {cure}")
    if reading.column:
        raise BertganError(f"{reading.lacking(name, first)} {cure}")
    title = _follows_blank_line(below, rows) or (" " in first[0].strip() and _is_name(second[0]))
    if title or not _is_name(first[0]):
        raise BertganError(
            f"It is not clear which row of {name} is its header; the first is {first[0]!r:.60}. "
            + unclear
        )
    return Header(separator, line, first, 0)


def number_columns(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """Return a ``Header`` for a table that has none, with its columns named "1", "2" and so on."""
    previews = _previews(lines, kind)
    allowed = SEPARATORS if kind == "csv" else "\t"
    preview = next((h for h in previews if h.share > 0.5 and h.separator in allowed), previews[-1])
    names = [str(number + 1) for number in range(preview.width)]
    if (column := reading.column.strip() or " ".join(names)) not in names:
        raise BertganError(
            f"{name} has no header, so set {reading.option('column')} to the number of the column "
            f"that holds the text, from 1 to {preview.width}."
        )
    return Header(preview.separator, 0, names, names.index(column))


def looks_like_table(lines: Sequence[str], reading: Reading) -> bool:
    """Return whether a file of unknown format begins like a table with a header.

    It does if the first row contains the requested column, or if that row looks like column names
    and most rows have the same number of cells.
    """
    _, rows, width, share = _previews(lines, "csv")[0]
    line, first = next(iter(rows.items()), (0, []))
    # A cell such as "day=Monday" or "area[riverside]" holds a value, and so is not a name.
    names = all(_is_name(c) and c[0].isalpha() and not _VALUE.search(c) for c in first if c)
    table = names and share > 0.5 and len(first) == width
    if reading.matches(first):
        return table or bool(reading.column)
    # ", " suggests prose, as in "Yes, sir".
    return table and len(rows) > 1 and ", " not in lines[line - 1]


def count_filled(row: Sequence[str]) -> int:
    """Return the number of cells that are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _is_header_below_titles(line: int, rows: dict[int, list[str]], reading: Reading) -> bool:
    """Return whether this row is the header, and not a data row with a cell that reads "text"."""
    header = rows[line]
    above = [row for number, row in rows.items() if number < line]
    if count_filled(header) > 1:
        titles = _follows_blank_line(line, rows) or max(map(count_filled, above)) < count_filled(
            header
        )
    else:
        titles = len(above) == 1 and (_follows_blank_line(line, rows) or " " in above[0][0].strip())
    return bool(titles or reading.column) and not any(map(str.isdigit, header))


def _follows_blank_line(line: int, rows: dict[int, list[str]]) -> bool:
    return line > 0 and line - 1 not in rows and line + 1 in rows


def _previews(lines: Sequence[str], kind: str, start: int = 0) -> list[_Preview]:
    """Return a preview for each plausible separator, the likeliest first.

    A separator is plausible if it splits the first row or most rows. The last preview is unsplit.
    """
    *previews, whole = (_preview(lines, each, kind, start) for each in SEPARATORS + NO_SEPARATOR)
    split = [h for h in previews if h.share > 0.5 or (h.rows and len(h.rows[min(h.rows)]) > 1)]
    return [*sorted(split, key=lambda preview: -preview.share), whole]


def _preview(lines: Sequence[str], separator: str, kind: str, start: int) -> _Preview:
    quote = None if kind == "tsv-unquoted" else '"'
    reader = csv.reader(lines[start:], delimiter=separator, quotechar=quote, skipinitialspace=True)
    places = iter(lambda: start + reader.line_num + 1, None)
    rows = dict(
        islice((row for row in zip(places, reader, strict=False) if count_filled(row[1])), 50)
    )
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    [(width, count)] = widths.most_common(1) or [(1, 0)]
    return _Preview(separator, rows, width, count / max(len(rows), 1))


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= 3 and not cell.strip().endswith(tuple(".!?。"))
