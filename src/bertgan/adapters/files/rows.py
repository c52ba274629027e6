"""What the readers of all file formats share: the user's options, and the rows that they yield."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import Enum
from numbers import Number
from typing import Any, BinaryIO, ClassVar, NamedTuple
from unicodedata import normalize

from bertgan.errors import BertganError, worded

NO_HEADER = "-no-header"
DELIMITED = ("csv", "tsv", "tsv-unquoted")
_SUFFIXED = ("jsonl", "json", "parquet", "csv", "tsv")
FORMATS = ("auto", "lines", *_SUFFIXED, "tsv-unquoted", *(each + NO_HEADER for each in DELIMITED))
SUFFIXES = {f".{format}": format for format in _SUFFIXED} | {".ndjson": "jsonl"}
DOCUMENTS = {".xlsx", ".xls", ".ods", ".docx", ".pdf", ".gz", ".zip"}


@dataclass(frozen=True)
class Reading:
    """How to read a file."""

    #: The text column's name or, in a table with no header, its number from 1. If this is empty,
    #: it is the only column, or the one called ``text``.
    column: str = ""
    encoding: str = "utf-8"
    #: One of ``FORMATS``. With ``auto``, the file's suffix decides.
    format: str = "auto"
    #: Whether to split each paragraph or cell into sentences.
    sentences: bool = False
    #: How a command's messages begin these options' names: ``--``, ``--ref-`` or ``data.``.
    prefix: str = "--"
    # Whether a number in the text column is a text, as it is in a column of prompts.
    numbers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise BertganError(
                f"{self.option('format')} is {self.format!r}. Use one of {', '.join(FORMATS)}."
            )

    def option(self, name: str) -> str:
        """What the user calls one of these options, for a message."""
        if self.prefix == "data.":
            flag = "--column" if name == "column" else f"--set data.{name}=NAME"
            return f"data.{name}" + worded("", f" ({flag})")
        return worded(f"the argument {name}", self.prefix + name)

    def matches(self, names: Sequence[str]) -> list[int]:
        """The places of the names that mean the text column. Letter case only breaks a tie."""
        wanted = self.column.strip() or "text"
        exact = [n for n, name in enumerate(names) if name.strip() == wanted]
        return exact or [n for n, name in enumerate(names) if folded(name) == folded(wanted)]

    def may_be_a_header(self, line: str) -> bool:
        """Whether to refuse a file of lines that begins with this one, if it looks like a table."""
        return True

    def lacking(self, file: str, names: Sequence[str]) -> str:
        """The message for a file whose columns have only these names."""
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

    #: The line on which it begins or, in a JSON array, its place. Both count from 1.
    place: int
    text: str | Dropped
    #: The whole row, as its format holds it. A blank row, a title or a header has none.
    source: Any = None
    #: Whether it is empty and yet counts as a row. In a CSV file ``,,`` does, and a bare line not.
    blank: bool = False


@dataclass(frozen=True, slots=True, repr=False)
class Literal:
    """A JSON number as its file spells it. A float would round it, or make ``1e400`` infinite."""

    spelling: str

    def __repr__(self) -> str:
        return self.spelling


@dataclass(frozen=True)
class Contents:
    """A file's rows, and how to write more like them."""

    #: ``lines``, ``csv``, ``tsv``, ``jsonl``, ``json`` for an array, ``parquet`` or ``frame``.
    format: str
    #: They can be gone through once.
    rows: Iterable[Row]
    #: From a row's source and a new text, the row to write.
    rewrite: Callable[[Any, str], str]
    #: From a row's source, the name and value of each field but the text.
    others: Callable[[Any], Sequence[tuple[str, Any]]]
    opening: str = ""
    between: str = ""
    closing: str = ""
    #: What a message calls a row's place.
    unit: str = "line"
    #: The cells that have been given an apostrophe so far, because they would run as formulas.
    escaped: list[str] = field(default_factory=list)
    #: The name of the text's column, if it has one.
    column: str = ""
    #: The place of the text's column among all the columns, from 0.
    place: int = 0
    #: The columns that only identify a row: a pandas index, or the keys of a JSON object.
    index: Sequence[str] = ()
    #: A Parquet file's table, with its columns' types.
    parquet: Any = None
    #: For a format that is not text. Given a file, it yields ``write(source, text)``.
    writer: Callable[[BinaryIO], AbstractContextManager[Callable[[Any, str], None]]] | None = None


def line_end(lines: Sequence[str]) -> str:
    """The characters that end the first line."""
    return lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"


def as_text(cell: Any) -> Any:
    """A number or a truth value as JSON spells it, and ``None`` for NaN. Any other cell stays.

    >>> [as_text(cell) for cell in (2.5, Literal("2.50"), True, math.nan, [1])]
    ['2.5', '2.50', 'true', None, [1]]
    """
    if isinstance(cell, float) and math.isnan(cell):
        return None
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell) if isinstance(cell, Number | Literal) else cell


def folded(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return " ".join(normalize("NFC", name).casefold().split())


def encodes(text: str, encoding: str) -> bool:
    """Whether the encoding has every character of the text."""
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True
