"""Finding the separator and the header of a CSV or TSV file. An unclear header is refused."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from bertgan.adapters.files.rows import NO_HEADER, Reading
from bertgan.errors import BertganError

SEPARATORS = ",;\t|"
#: Splits nothing, so that a table of one column may hold any of the others unquoted.
NO_SEPARATOR = "\x1f"
NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d+)*|\.\d+)([eE][-+]?\d+)?%?\s*")

# The header is looked for among this many rows that are not blank.
_HEAD = 50
_WORDS_IN_A_NAME = 3
# A cell that is empty, or begins with a letter and has no space around it.
_TIGHT = re.compile(r"([^\W\d](.*\S)?)?")
_STOPS = tuple(".!?。")
# The second is how a file tells Excel its separator.
_COMMENTS = ("#", "sep=", "```")

# Rows that are not blank, by the line on which each begins.
_Head = dict[int, list[str]]


@dataclass(frozen=True)
class Header:
    """The shape of a table."""

    separator: str
    #: The line on which the header begins, or 0 if there is none.
    line: int
    #: How many columns there are, and which of them holds the text, from 0.
    width: int
    place: int


def named(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """The first row that names the text column, or else the first row of a single column."""
    heads = {each: _head(lines, each, kind) for each in SEPARATORS + NO_SEPARATOR}
    for separator, head in heads.items():
        for line, row in head.items():
            places = reading.matches(row)
            if not places or not (separator == NO_SEPARATOR or _heads_columns(line, head)):
                continue
            if len(places) > 1:
                raise BertganError(
                    f"{name} has {len(places)} columns {row[places[0]]!r}. Rename one."
                )
            if not _only_titles_above(line, head, reading):
                raise BertganError(
                    f"It is not clear whether line {min(head)} or line {line} of {name} is its "
                    f"header. Name the text column with {reading.option('column')}. "
                    + _without_header(reading, kind)
                )
            return Header(separator, line, len(row), places[0])
    return _single_column(heads, name, reading, kind)


def numbered(lines: Sequence[str], name: str, reading: Reading, kind: str) -> Header:
    """The shape of a table with no header, whose text column is given by its number."""
    separator, width = NO_SEPARATOR, 1
    # Prose has commas in most rows, so they are tried last.
    for each in "\t|;," if kind == "csv" else "\t":
        if (usual := _usual_width(_head(lines, each, kind))) > 1:
            separator, width = each, usual
            break
    column = reading.column.strip() or ("1" if width == 1 else "")
    if column not in map(str, range(1, width + 1)):
        raise BertganError(
            f"{name} has no header, so set {reading.option('column')} to the number of the column "
            f"that holds the text, from 1 to {width}."
        )
    return Header(separator, 0, width, int(column) - 1)


def begins_a_table(lines: Sequence[str], reading: Reading) -> bool:
    """Whether the first row names the text column, or is a row of names over rows as wide."""
    for separator in SEPARATORS:
        head = _head(lines, separator)
        first, *below = list(head.values()) or [[]]
        if not all(map(_is_name, first)):
            continue
        if reading.matches(first):
            return True
        if below and _usual_width(head) == len(first) > 1:
            # Prose, as in "Yes, sir", has a space after its commas and no column of numbers.
            tight = all(map(_TIGHT.fullmatch, first))
            if tight or (has_numbers(below) and not any(map(str.isdigit, "".join(first)))):
                return True
    return False


def has_numbers(rows: Sequence[Sequence[str]]) -> bool:
    """Whether some column holds a number in every one of the rows."""
    return any(all(map(NUMBER.fullmatch, column)) for column in zip(*rows, strict=False))


def filled(row: Sequence[str]) -> int:
    """How many of the cells are not blank."""
    return sum(bool(cell.strip()) for cell in row)


def _heads_columns(line: int, head: _Head) -> bool:
    """A text such as "my, text, here" is no header: most rows below it are narrower."""
    row, first = head[line], line == min(head)
    below = [len(other) >= len(row) for number, other in head.items() if number > line]
    fits = 2 * sum(below) >= len(below) if below else first
    return len(row) > 1 and (fits or (first and all(map(_TIGHT.fullmatch, row))))


def _only_titles_above(line: int, head: _Head, reading: Reading) -> bool:
    """Whether this row is surely the header, and not data with a cell that reads "text"."""
    above = [
        row for number, row in head.items() if number < line and not row[0].startswith(_COMMENTS)
    ]
    if not above or (reading.column and not NUMBER.fullmatch(reading.column)):
        return True
    header, set_apart = head[line], line - 1 not in head and line + 1 in head
    if any(map(NUMBER.fullmatch, header)):
        return False
    if filled(header) > 1:
        below = [row for number, row in head.items() if number > line]
        return set_apart or has_numbers(below) or max(map(filled, above)) < filled(header)
    title = above[0][0].strip()
    return (set_apart or len(above) == 1) and " " in title and not title.endswith(_STOPS)


def _single_column(heads: dict[str, _Head], name: str, reading: Reading, kind: str) -> Header:
    """No row names the text column, so there must be only one, with a name in its first row."""
    otherwise = _without_header(reading, kind)
    for separator in heads:
        head = heads[separator]
        rows = list(head.values())
        width = max(_usual_width(head), len(rows[0])) if rows else 0
        if width > 1 and not any(filled(row[1:]) for row in rows):
            break  # each row ends in a separator
        names = next((row for row in rows if len(row) == width), [])
        if width > 1 and (names is rows[0] or all(map(_is_name, names))):
            raise BertganError(f"{reading.lacking(name, names)} {otherwise}")
    first, *rest = [row[0] for row in head.values()] or [""]
    if reading.column:
        raise BertganError(f"{reading.lacking(name, [first])} {otherwise}")
    if not (head and _is_name(first)) or (rest and _is_name(rest[0])):
        raise BertganError(
            f"It is not clear which row of {name} is its header; the first is {first!r:.60}. Name "
            f"the header with {reading.option('column')}. {otherwise}"
        )
    return Header(separator, min(head), len(head[min(head)]), 0)


def _without_header(reading: Reading, kind: str) -> str:
    return f"If the file has no header, set {reading.option('format')} to {kind}{NO_HEADER}."


def _head(lines: Sequence[str], separator: str, kind: str = "csv") -> _Head:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if kind == "tsv-unquoted" else csv.QUOTE_MINIMAL,
    )
    starts = iter(lambda: reader.line_num + 1, None)
    rows = ((line, row) for line, row in zip(starts, reader, strict=False) if filled(row))
    try:
        return dict(islice(rows, _HEAD))
    except csv.Error:
        return {}


def _usual_width(head: _Head) -> int:
    """The number of cells that more than half of the rows have, or else 0."""
    widths = Counter(map(len, head.values()))
    return next((width for width, count in widths.items() if 2 * count > len(head)), 0)


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= _WORDS_IN_A_NAME and not cell.strip().endswith(_STOPS)
