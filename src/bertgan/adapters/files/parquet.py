"""Reading and rewriting the rows of Parquet files."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bertgan.adapters.files.frames import Frame
from bertgan.adapters.files.rows import Contents, Reading
from bertgan.errors import BertganError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise BertganError(
        'Parquet needs pyarrow. In bertgan\'s folder, run: pip install ".[parquet]"'
    ) from None

_ROWS_IN_A_GROUP = 4096


def parse(path: Path | None, name: str, reading: Reading) -> Contents:
    """The table in a file or, for ``None``, on standard input."""
    try:
        # Read whole, because a pipe cannot seek to the index at the file's end.
        content = path.read_bytes() if path else sys.stdin.buffer.read()
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        table.validate(full=True)
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(". \n")
        raise BertganError(f"Cannot read {name} as one Parquet file: {reason}.") from None
    frame = Frame(table, name, reading)
    writer = partial(_writer, table, frame.place)
    return replace(frame.contents(first=1), format="parquet", writer=writer)


@contextmanager
def _writer(table: pa.Table, place: int, file: BinaryIO) -> Iterator[Callable[[int, str], None]]:
    if file.isatty():
        raise BertganError("Parquet is not text, so it cannot go to a terminal. Name a file.")
    field, rows, texts = table.field(place), list[pa.Table](), list[str]()
    if pa.types.is_dictionary(field.type):  # its categories have no room for new texts
        field = field.with_type(field.type.value_type)

    def flush() -> None:
        group = pa.concat_tables(rows).set_column(place, field, pa.array(texts, field.type))
        writer.write_table(group.combine_chunks())
        del rows[:], texts[:]

    def write(row: int, text: str) -> None:
        rows.append(table.slice(row, 1))  # unlike take, this works for every type
        texts.append(text)
        if len(rows) == _ROWS_IN_A_GROUP:
            flush()

    with pq.ParquetWriter(file, table.schema.set(place, field)) as writer:
        yield write
        if rows:
            flush()


def write(path: Path, columns: Mapping[str, Sequence[str]]) -> None:
    pq.write_table(pa.table(columns), path)
