"""The text column of CSV, TSV and JSON Lines. What is ambiguous is refused, never guessed."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import Any

from bertgan.errors import BertganError

FORMATS = ("auto", "lines", "csv", "tsv", "jsonl")

_SEPARATORS = ",;\t|"
# Splits nothing, so that a table of one column may hold any of the others unquoted.
_NO_SEPARATOR = "\x1f"
# The header is looked for among this many rows that are not empty.
_HEAD = 50
_WORDS_IN_A_NAME = 3


@dataclass(frozen=True)
class Reading:
    """How to read a file."""

    #: Empty for the only column, or the one called ``text``.
    column: str = ""
    encoding: str = "utf-8"
    #: ``auto`` goes by the file's suffix.
    format: str = "auto"
    #: Whether to split each paragraph or cell into sentences.
    sentences: bool = False
    #: What comes before these names where the user sets them, for messages.
    prefix: str = "--"

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise BertganError(
                f"{self.option('format')} is {self.format!r}. Use one of {', '.join(FORMATS)}."
            )

    def option(self, name: str) -> str:
        if self.prefix == "data.":
            flag = "--column" if name == "column" else f"--set data.{name}=NAME"
            return f"data.{name} ({flag})"
        return self.prefix + name if self.prefix else f"the argument {name}"

    def matches(self, names: Sequence[str]) -> list[int]:
        """Which of the names are the text column's. Letter case only breaks a tie."""
        wanted = self.column.strip() or "text"
        exact = [n for n, name in enumerate(names) if name.strip() == wanted]
        return exact or [n for n, name in enumerate(names) if _plain(name) == _plain(wanted)]


class Dropped(Enum):
    """Why a row gave no text."""

    EMPTY = "empty"
    ABOVE = "above_the_header"
    REPEATED = "repeated_header"
    MISSING = "without_the_column"


Row = str | Dropped


def require_plain(lines: Sequence[str], name: str, reading: Reading) -> None:
    """Refuse a table that has neither the suffix of one nor a stated format."""
    first = next(line for line in lines if line.strip())
    try:
        record = isinstance(json.loads(first), dict)
    except (ValueError, RecursionError):
        record = False
    heads = (rows[0] for each in _SEPARATORS if (rows := _head(lines, each)))
    table = any(reading.matches(row) and all(map(_is_name, row)) for row in heads)
    if record or table:
        kind, option = "jsonl" if record else "csv", reading.option("format")
        raise BertganError(
            f"{name} begins like a table. Set {option} to {kind}, or to lines if it is plain text."
        )


def of_json_lines(lines: Sequence[str], name: str, reading: Reading) -> Iterator[Row]:
    """Each line is an object, or else a string."""
    records = {n: _record(line, f"{name}, line {n}") for n, line in enumerate(lines, 1)}
    keys = list(dict.fromkeys(k for r in records.values() if isinstance(r, dict) for k in r))
    names = {key for key in keys if reading.matches([key])}
    if not names and (len(keys) > 1 or (keys and reading.column)):
        raise _no_column(name, keys, reading)
    for number, text in records.items():
        if isinstance(text, dict):
            values = list(text.values())
            places = reading.matches(list(text)) if names else range(len(values))
            text = values[places[0]] if places else Dropped.MISSING
        if not isinstance(text, Row | None):
            raise BertganError(
                f"{name}, line {number}, has {json.dumps(text):.40} in place of a text. Name a key "
                f"that holds strings with {reading.option('column')}."
            )
        # Half of an escaped pair, as a tweet cut short may end, cannot be written or tokenised.
        if isinstance(text, str) and text != text.encode(errors="ignore").decode():
            raise BertganError(f"{name}, line {number}, has half a \\u pair. Mend that line.")
        yield text or ""


def of_table(lines: Sequence[str], name: str, reading: Reading) -> Iterator[Row]:
    """The cells under the header."""
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    separator, header = _header(lines, name, reading)
    places = reading.matches(header) or [0]
    if len(places) > 1:
        raise BertganError(f"{name} has {len(places)} columns {header[places[0]]!r}. Rename one.")
    [place], rows = places, _parsed(lines, separator, name, reading)
    usual = max(len(header), Counter(len(row) for _, row in rows).most_common(1)[0][0])
    begun = False
    for number, row in rows:
        if list(map(_plain, row)) == list(map(_plain, header)):
            yield from [Dropped.REPEATED] if begun else []
            begun = True
        elif not _filled(row):
            yield "" if begun else Dropped.EMPTY
        elif not begun:
            yield Dropped.ABOVE
        elif len(row) > usual or _filled(row[len(header) :]):
            raise BertganError(
                f"{name}, line {number}, has {len(row)} cells under a header of {len(header)}. "
                f"Put quotes around any text that holds {separator!r}."
            )
        else:
            yield row[place] if place < len(row) else Dropped.MISSING


def _header(lines: Sequence[str], name: str, reading: Reading) -> tuple[str, list[str]]:
    """The separator, and the row that names the columns."""
    heads = {separator: _head(lines, separator) for separator in _SEPARATORS}
    for separator, rows in heads.items():
        for number, row in enumerate(rows):
            # A text such as "my, text, here" has no rows of its own width below it.
            below = [len(other) >= len(row) for other in rows[number + 1 :]]
            fits = 2 * sum(below) >= len(below) and (below or not number)
            if len(row) > 1 and reading.matches(row) and fits:
                return separator, row
    whole = _head(lines, _NO_SEPARATOR)
    if named := [row for row in whole if reading.matches(row)]:
        return _NO_SEPARATOR, named[0]
    for separator, rows in heads.items():
        width, count = max(Counter(map(len, rows)).items(), key=lambda x: x[1], default=(0, 0))
        if width > 1 and not any(_filled(row[1:]) for row in rows):
            return separator, _only_header(rows, name, reading)
        if width > 1 and (len(rows[0]) > 1 or 2 * count > len(rows)):
            names = next(row for row in rows if len(row) == width)
            if len(rows[0]) > 1 or all(map(_is_name, names)):
                raise _no_column(name, names, reading)
    return _NO_SEPARATOR, _only_header(whole, name, reading)


def _only_header(rows: Sequence[list[str]], name: str, reading: Reading) -> list[str]:
    """The first row of a table of one column, unless that may be a text or a title."""
    first, *rest = [row[0] for row in rows] or [""]
    if reading.column:
        raise _no_column(name, [first], reading)
    if not (rows and _is_name(first)) or (rest and _is_name(rest[0])):
        raise BertganError(
            f"It is not clear which row of {name} is its header; the first is {first!r:.60}. Name "
            f"the header with {reading.option('column')} or, if there is none, set "
            f"{reading.option('format')} to lines."
        )
    return rows[0]


def _head(lines: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return list(islice(filter(_filled, csv.reader(lines, delimiter=separator)), _HEAD))
    except csv.Error:
        return []


def _parsed(
    lines: Sequence[str], separator: str, name: str, reading: Reading
) -> list[tuple[int, list[str]]]:
    """Each row, after the number of the line on which it begins."""
    reader = csv.reader(lines, delimiter=separator, strict=True)
    rows, line = [], 1
    try:
        for row in reader:
            rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error as error:
        if separator != "\t":
            raise BertganError(
                f"{name}, line {line}, has a stray quote ({error}). Put quotes around that cell "
                f"and double those inside it or, for plain text, set {reading.option('format')} "
                "to lines."
            ) from None
    else:
        if separator != "\t" or not any("\t" in c and "\n" in c for _, row in rows for c in row):
            return rows
    # Spreadsheets quote the cells of a TSV file, but in most others a quote is only a character.
    return list(enumerate(csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE), 1))


def _record(line: str, place: str) -> Any:
    try:
        return json.loads(line) if line.strip() else None
    except (ValueError, RecursionError):
        raise BertganError(f"{place}, is not JSON. Write one whole object to a line.") from None


def _no_column(name: str, names: Sequence[str], reading: Reading) -> BertganError:
    listed = ", ".join(f"{each!r:.30}" for each in names[:12])
    return BertganError(
        f"{name} has no column {reading.column or 'text'!r}, but {listed}. Name the one with the "
        f"text with {reading.option('column')}."
    )


def _is_name(cell: str) -> bool:
    return len(cell.split()) <= _WORDS_IN_A_NAME and not cell.strip().endswith(tuple(".!?。"))


def _filled(row: Sequence[str]) -> bool:
    return any(cell.strip() for cell in row)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())
