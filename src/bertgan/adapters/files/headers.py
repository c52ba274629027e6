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

#: Prose has commas in most rows, so they lose a tie.
SEPARATORS = "\t|;,"
#: Splits nothing, so that a table of one column may hold any of the others unquoted.
NO_SEPARATOR = "\x1f"
# A comment (but not the header "#id,text"), the line that tells Excel the separator, or a blank.
_SKIPPED = re.compile(r"#(?!\S*[\t|;,])|sep=|\s*$")
_VALUE = re.compile(r"[=:]\s*\S|\w\[")


class Header(NamedTuple):
    """The shape of a table."""

    separator: str
    #: The line on which the header begins, or 0 if there is none.
    line: int
    names: list[str]
    #: The text's column, from 0.
    place: int


class _Head(NamedTuple):
    """The first 50 rows that are not blank, by their lines, as one separator splits them."""

    separator: str
    rows: dict[int, list[str]]
    #: The commonest number of cells above 1, and the share of the rows that have it.
    width: int
    share: float


def named(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """The header of a table that has one."""
    heads = _heads(lines, kind, start=len(list(takewhile(_SKIPPED.match, lines[:-1]))))
    cure = f"If the file has no header, set {reading.option('format')} to {kind}{NO_HEADER}."
    unclear = f"Name the text column with {reading.option('column')}. {cure}"
    for separator, rows, *_ in heads:
        for line, row in rows.items():
            if not (places := reading.matches(row)) or (len(row) < 2 and separator in SEPARATORS):
                continue
            if len(row) == 1 and len(heads[0].rows.get(line, row)) > 1:
                continue  # a whole row of names, such as "id,review"
            if line > min(rows) and not _under_titles(line, rows, reading):
                raise BertganError(
                    f"It is not clear whether line {min(rows)} or line {line} of {name} is its "
                    f"header. {unclear}"
                )
            if len(places) > 1:
                raise BertganError(f"{name} has two columns {row[places[0]]!r}. Rename one.")
            return Header(separator, line, row, places[0])
    wide = [row for row in heads[0].rows.values() if filled(row) > 1]
    separator, rows, *_ = heads[-1 if wide else 0]  # the rows may all end in a separator
    (line, first), (below, second), *_ = *rows.items(), (0, [""]), (0, [""])
    if wide and (filled(heads[0].rows.get(line, [])) > 1 or all(map(_is_name, wide[0]))):
        raise BertganError(f"{reading.lacking(name, wide[0])} {cure}")
    if reading.column:
        raise BertganError(f"{reading.lacking(name, first)} {cure}")
    title = _set_apart(below, rows) or (" " in first[0].strip() and _is_name(second[0]))
    if title or not _is_name(first[0]):
        raise BertganError(
            f"It is not clear which row of {name} is its header; the first is {first[0]!r:.60}. "
            + unclear
        )
    return Header(separator, line, first, 0)


def numbered(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """The shape of a table with no header, whose columns are known by their numbers."""
    heads, allowed = _heads(lines, kind), SEPARATORS if kind == "csv" else "\t"
    head = next((h for h in heads if h.share > 0.5 and h.separator in allowed), heads[-1])
    names = [str(number + 1) for number in range(head.width)]
    if (column := reading.column.strip() or " ".join(names)) not in names:
        raise BertganError(
            f"{name} has no header, so set {reading.option('column')} to the number of the column "
            f"that holds the text, from 1 to {head.width}."
        )
    return Header(head.separator, 0, names, names.index(column))


def begins_a_table(lines: Sequence[str], reading: Reading) -> bool:
    """Whether the first row has the name that was asked for, or is names over rows as wide."""
    _, rows, width, share = _heads(lines, "csv")[0]
    line, first = next(iter(rows.items()), (0, []))
    # A cell such as "day=Monday" or "area[riverside]" holds a value, and so is not a name.
    names = all(_is_name(c) and c[0].isalpha() and not _VALUE.search(c) for c in first if c)
    table = names and share > 0.5 and len(first) == width
    if reading.matches(first):
        return table or bool(reading.column)
    return table and len(rows) > 1 and ", " not in lines[line - 1]  # as it is in "Yes, sir"


def filled(row: Sequence[str]) -> int:
    """How many of the cells are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _under_titles(line: int, rows: dict[int, list[str]], reading: Reading) -> bool:
    """Whether this row is surely the header, and not data with a cell that reads "text"."""
    header, above = rows[line], [row for number, row in rows.items() if number < line]
    if filled(header) > 1:
        titles = _set_apart(line, rows) or max(map(filled, above)) < filled(header)
    else:
        titles = len(above) == 1 and (_set_apart(line, rows) or " " in above[0][0].strip())
    return bool(titles or reading.column) and not any(map(str.isdigit, header))


def _set_apart(line: int, rows: dict[int, list[str]]) -> bool:
    return line > 0 and line - 1 not in rows and line + 1 in rows


def _heads(lines: Sequence[str], kind: str, start: int = 0) -> list[_Head]:
    """The head under each separator that splits its first row or most rows, the likeliest first."""
    *heads, whole = (_head(lines, each, kind, start) for each in SEPARATORS + NO_SEPARATOR)
    split = [h for h in heads if h.share > 0.5 or (h.rows and len(h.rows[min(h.rows)]) > 1)]
    return [*sorted(split, key=lambda head: -head.share), whole]


def _head(lines: Sequence[str], separator: str, kind: str, start: int) -> _Head:
    quote = None if kind == "tsv-unquoted" else '"'
    reader = csv.reader(lines[start:], delimiter=separator, quotechar=quote, skipinitialspace=True)
    places = iter(lambda: start + reader.line_num + 1, None)
    rows = dict(islice((row for row in zip(places, reader, strict=False) if filled(row[1])), 50))
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    [(width, count)] = widths.most_common(1) or [(1, 0)]
    return _Head(separator, rows, width, count / max(len(rows), 1))


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= 3 and not cell.strip().endswith(tuple(".!?。"))
