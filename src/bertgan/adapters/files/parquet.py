"""Reading and rewriting the rows of Parquet files."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from bertgan.adapters.files.frames import Frame
from bertgan.adapters.files.records import to_cell
from bertgan.adapters.files.rows import Contents, JsonNumber, Reading, as_text
from bertgan.errors import BertganError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise BertganError(
        'Parquet needs pyarrow. In bertgan\'s folder, run: pip install ".[parquet]"'
    ) from None

from bertgan.adapters.files import arrow

_ROWS_IN_A_GROUP = 4096


@dataclass(frozen=True)
class Parquet:
    """The table of a Parquet file."""

    table: pa.Table
    #: Whether its timestamps are stored as INT96, as Spark's are.
    int96: bool = False

    def writer(self, file: BinaryIO | Path) -> pq.ParquetWriter:
        return pq.ParquetWriter(file, self.table.schema, use_deprecated_int96_timestamps=self.int96)

    def rows(self) -> list[list[Any]]:
        """Return the rows as Python values, for a text format. NaN becomes ``None``, for JSON."""
        columns = []
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            try:
                columns.append([None if as_text(v) is None else v for v in column.to_pylist()])
            except (OverflowError, ValueError) as error:
                raise BertganError(
                    f"The column {name!r} cannot be written as text ({error}). Write Parquet."
                ) from None
        return list(map(list, zip(*columns, strict=True)))


def parse(path: Path | None, name: str, reading: Reading) -> Contents:
    """Parse a Parquet file, or standard input if ``path`` is ``None``."""
    try:
        # The whole file is read first, because a pipe cannot seek to Parquet's footer.
        stored = _read(path.read_bytes() if path else sys.stdin.buffer.read())
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(". \n")
        raise BertganError(f"Cannot read {name} as one Parquet file: {reason}.") from None
    frame = Frame(stored.table, name, reading)
    writer = partial(_writer, stored, frame.place)
    return replace(frame.contents(first=1), format="parquet", writer=writer, parquet=stored)


def _read(content: bytes) -> Parquet:
    file = pq.ParquetFile(pa.BufferReader(content))
    table = file.read(use_threads=False)
    table.validate(full=True)
    if int96 := any(column.physical_type == "INT96" for column in file.schema):
        # Nanosecond timestamps overflow outside the years 1677 to 2262, so a column with such dates
        # is read in microseconds.
        coarse = pq.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
        micro = coarse.read(use_threads=False)
        for place, field in enumerate(table.schema):
            if not _can_cast(micro.column(place), field.type):
                table = table.set_column(place, micro.field(place), micro.column(place))
    # A writer stores all of a file's timestamps as INT96 or none, and INT96 has no time zone.
    others = any(column.logical_type.type == "TIMESTAMP" for column in file.schema)
    return Parquet(arrow.with_index(table), int96 and not others)


def _can_cast(column: pa.ChunkedArray, type: pa.DataType) -> bool:
    with suppress(pa.ArrowException):
        column.cast(type)
        return True
    return False


@contextmanager
def _writer(stored: Parquet, place: int, file: BinaryIO) -> Iterator[Callable[[int, str], None]]:
    if file.isatty():
        raise BertganError("Parquet is not text, so it cannot go to a terminal. Name a file.")
    rows, texts = list[int](), list[str]()

    def group() -> pa.Table:
        return arrow.with_texts(arrow.take_rows(stored.table, rows), place, texts)

    def write(row: int, text: str) -> None:
        rows.append(row)
        texts.append(text)
        if len(rows) == _ROWS_IN_A_GROUP:
            writer.write_table(group())
            del rows[:], texts[:]

    with replace(stored, table=group()).writer(file) as writer:
        yield write
        if rows:
            writer.write_table(group())


def from_columns(columns: Mapping[str, Sequence[Any]]) -> Parquet:
    """Build a table from a text file's cells. Numbers and booleans keep their types."""

    def typed(values: Sequence[Any]) -> pa.Array:
        kinds = {type(value) for value in values if value is not None}
        if kinds == {bool} or (kinds and kinds <= {int, float, JsonNumber}):
            with suppress(OverflowError, pa.ArrowException):  # an integer is too large
                return pa.array([float(v.spelling) if type(v) is JsonNumber else v for v in values])
        texts = (v if v is None else to_cell(v).encode(errors="backslashreplace") for v in values)
        return pa.array(texts, pa.string())

    return Parquet(pa.table({name: typed(values) for name, values in columns.items()}))


def write_with_column(
    stored: Parquet, names: Sequence[str], path: Path, rows: Sequence[int], texts: Sequence[str]
) -> int:
    """Write the given rows, with ``texts`` as a last column and ``names`` as the column names.

    Return the number of cells escaped as formulas, which for Parquet is always 0.
    """
    table = arrow.take_rows(stored.table, rows).append_column(
        names[-1], pa.array(texts, pa.string())
    )
    table = arrow.rename_columns(table, names)
    with replace(stored, table=table).writer(path) as writer:
        writer.write_table(table)
    return 0
