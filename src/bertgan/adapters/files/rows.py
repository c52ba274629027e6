"""What the readers of all file formats share: the user's options, and the rows that they yield."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import Enum
from numbers import Number
from typing import Any, BinaryIO, ClassVar, NamedTuple
from unicodedata import normalize

from bertgan.errors import BertganError, python_or_cli

NO_HEADER = "-no-header"
DELIMITED = ("csv", "tsv", "tsv-unquoted")
_SUFFIXED = ("jsonl", "json", "parquet", "csv", "tsv")
FORMATS = ("auto", "lines", *_SUFFIXED, "tsv-unquoted", *(each + NO_HEADER for each in DELIMITED))
SUFFIXES = {f".{format}": format for format in _SUFFIXED} | {".ndjson": "jsonl"}
DOCUMENTS = {".xlsx", ".xls", ".ods", ".docx", ".pdf", ".gz", ".zip"}


@dataclass(frozen=True)
class Reading:
    """How to read a file."""

    #: The text column's name or, in a table with no header, its 1-based number. By default it is
    #: the only column, or the one called ``text``.
    column: str = ""
    encoding: str = "utf-8"
    #: The file's format, such as ``csv``, ``jsonl`` or ``lines``, or ``auto`` to go by its suffix.
    format: str = "auto"
    #: Whether to split each paragraph or cell into sentences.
    sentences: bool = False
    #: The prefix of these options' names in error messages: ``--``, ``--ref-`` or ``data.``.
    prefix: str = "--"
    # Whether a number in the text column is accepted as text, as it is in a column of prompts.
    numbers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise BertganError(
                f"{self.option('format')} is {self.format!r}. Use one of {', '.join(FORMATS)}."
            )

    def option(self, name: str) -> str:
        """Return the name by which the user knows one of these options, for an error message."""
        if self.prefix == "data.":
            flag = "--column" if name == "column" else f"--set data.{name}=NAME"
            return f"data.{name}" + python_or_cli("", f" ({flag})")
        return python_or_cli(f"the argument {name}", self.prefix + name)

    def matches(self, names: Sequence[str]) -> list[int]:
        """Return the indices of the names that match the text column.

        Case is ignored, unless there is an exact match.
        """
        wanted = self.column.strip() or "text"
        exact = [n for n, name in enumerate(names) if name.strip() == wanted]
        return exact or [n for n, name in enumerate(names) if folded(name) == folded(wanted)]

    def may_be_a_header(self, line: str) -> bool:
        """Return whether this first line may be a header.

        If it may, a file of unknown format that looks like a table is not read as plain text.
        """
        return True

    def lacking(self, file: str, names: Sequence[str]) -> str:
        """Return the error message for a file that lacks the text column and has only ``names``."""
        listed = ", ".join(f"{each!r:.30}" for each in names[:12])
        return (
            f"{file} has no column {self.column or 'text'!r}, but {listed}. Name the one that "
            f"holds the text with {self.option('column')}."
        )


class Dropped(Enum):
    """Why a row gave no text."""

    EMPTY = "empty"
    ABOVE = "above_the_header"
    REPEATED = "repeated_header"
    MISSING = "without_the_column"


class Row(NamedTuple):
    """A line of plain text, a row of a table, or a JSON value."""

    #: The 1-based number of the row's first line or, in a JSON array, of the record.
    place: int
    text: str | Dropped
    #: The whole row, in its format's own form. It is ``None`` for a blank row, a title or a header.
    source: Any = None
    #: Whether the row is empty but still counts as a row, as ``,,`` does in a CSV file. An empty
    #: line between CSV rows does not.
    blank: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class JsonNumber:
    """A JSON number's exact digits. A float would round it, or make ``1e400`` infinite."""

    spelling: str

    def __repr__(self) -> str:
        return self.spelling


@dataclass(frozen=True)
class Contents:
    """A file's rows, and what is needed to write new rows in the same format."""

    #: ``lines``, ``csv``, ``tsv``, ``jsonl``, ``json`` for an array, ``parquet`` or ``frame``.
    format: str
    #: The rows. This may be an iterator, so it can be consumed only once.
    rows: Iterable[Row]
    #: ``rewrite(row.source, text)`` returns the serialised row with its text replaced.
    rewrite: Callable[[Any, str], str]
    #: ``others(row.source)`` returns the (name, value) of each field except the text.
    others: Callable[[Any], Sequence[tuple[str, Any]]]
    #: What is written before the first row, between two rows, and after the last row.
    opening: str = ""
    between: str = ""
    closing: str = ""
    #: The word for ``Row.place`` in error messages: ``line``, ``record`` or ``row``.
    unit: str = "line"
    #: The cells that have been prefixed with an apostrophe so far, so as not to run as formulas.
    escaped: list[str] = field(default_factory=list)
    #: The name of the text's column, if it has one.
    column: str = ""
    #: The 0-based index of the text column.
    place: int = 0
    #: The columns that only identify a row: a pandas index, or the keys of a JSON object.
    index: Sequence[str] = ()
    #: A Parquet file's table, with its columns' types.
    parquet: Any = None
    #: The writer of a binary format. ``writer(file)`` is a context that yields
    #: ``write(source, text)``.
    writer: Callable[[BinaryIO], AbstractContextManager[Callable[[Any, str], None]]] | None = None


def line_end(lines: Sequence[str]) -> str:
    """Return the characters that end the first line."""
    return lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"


def as_text(cell: Any) -> Any:
    """Convert a number or a boolean to its JSON text, and NaN to ``None``. Keep other values.

    >>> [as_text(cell) for cell in (2.5, JsonNumber("2.50"), True, math.nan, [1])]
    ['2.5', '2.50', 'true', None, [1]]
    """
    if isinstance(cell, float) and math.isnan(cell):
        return None
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell) if isinstance(cell, Number | JsonNumber) else cell


def folded(name: str) -> str:
    """Normalise a column name's case, spacing and Unicode form, for comparison."""
    return " ".join(normalize("NFC", name).casefold().split())


def can_encode(text: str, encoding: str) -> bool:
    """Return whether the encoding has every character of the text."""
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True
