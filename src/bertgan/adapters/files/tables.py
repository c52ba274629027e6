"""A file's rows, and a file of the same format in which their texts are replaced."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.rows import Dropped, Layout, Reading, encodes
from bertgan.adapters.files.texts import (
    BYTE_ORDER_MARK,
    DOCUMENTS,
    STDIN,
    SUFFIXES,
    counted,
    name_of,
    parse,
)
from bertgan.domain.display import visible
from bertgan.errors import BertganError
from bertgan.paths import expanded

STDOUT = Path("-")

_NAMED_FORMATS = SUFFIXES | {".txt": "lines"}


@dataclass(frozen=True)
class Table:
    """The data rows of a file: all but its blank rows, titles and headers."""

    path: Path
    #: Each row's text, exactly as it is. It is empty if the row has none.
    texts: list[str] = field(repr=False)
    #: The line on which each row begins, from 1.
    places: list[int] = field(repr=False)
    #: How many rows were ``read``, how many have a text (``kept``), and why the others have none.
    rows: dict[str, int]
    encoding: str
    #: Whether the file begins with a byte-order mark.
    marked: bool
    layout: Layout = field(repr=False)
    #: Each whole row, unparsed, which takes less memory than its cells would.
    sources: list[str] = field(repr=False)

    def can_hold(self, text: str) -> bool:
        """Whether this text can be written in the file's encoding. JSON can hold any."""
        return self.layout.format in ("json", "jsonl") or encodes(text, self.encoding)


def read_table(path: Path, reading: Reading) -> Table:
    """The rows of a file, or of standard input for ``-``. They are never split into sentences."""
    rows, layout, marked = parse(path, reading)
    found, texts, places, sources = list[str | Dropped](), [], [], []
    for line, text, source in rows:
        kept = text if isinstance(text, Dropped) or text.strip() else Dropped.EMPTY
        found.append(kept)
        if source:
            texts.append("" if isinstance(kept, Dropped) else kept)
            places.append(line)
            sources.append(source)
    counts = counted(found, name_of(path)).rows
    return Table(path, texts, places, counts, reading.encoding, marked, layout, sources)


@contextmanager
def writing(table: Table, out: Path) -> Iterator[Callable[[int, str], None]]:
    """Yields ``write(row, text)``, which writes the table's row of that index with a new text.

    Rows may come in any order, and any number of times. The file ``out`` is replaced only when
    the block ends without an error. ``-`` is standard output. Check each new text with
    :meth:`Table.can_hold` first.
    """
    layout, between = table.layout, ""
    with _output(table, out) as put:

        def write(row: int, text: str) -> None:
            nonlocal between
            if not table.can_hold(text):
                raise BertganError(
                    f"{text!r:.60} cannot be written in {table.encoding}. Save "
                    f"{name_of(table.path)} as UTF-8."
                )
            put(between + layout.rewrite(table.sources[row], text))
            between = layout.between

        put(BYTE_ORDER_MARK * table.marked + layout.opening)
        yield write
        put(layout.closing)


@contextmanager
def _output(table: Table, out: Path) -> Iterator[Callable[[str], None]]:
    if out != STDOUT:
        _require_fit(table, out := expanded(out))
        with replacing(out.resolve()) as unfinished, unfinished.open("wb") as file:
            yield _encoding_to(file, table.encoding)
    elif sys.stdout.isatty():
        yield lambda text: print(visible(text), end="", flush=True)
    else:
        sys.stdout.flush()
        yield _encoding_to(sys.stdout.buffer, table.encoding)


def _encoding_to(file: BinaryIO, encoding: str) -> Callable[[str], None]:
    encode = codecs.getincrementalencoder(encoding)().encode

    def put(text: str) -> None:
        file.write(encode(text))
        file.flush()

    return put


def _require_fit(table: Table, out: Path) -> None:
    with suppress(OSError):  # it does not exist yet
        # A path such as new/../file does not exist as it is typed, but it is written to.
        status = (target := out if out.exists() else out.resolve()).stat()
        if not target.is_file():
            what = "a folder" if target.is_dir() else "not an ordinary file"
            raise BertganError(f"{out} is {what}. Name a file, or - for standard output.")
        source = (
            os.fstat(sys.stdin.fileno()) if table.path == STDIN else expanded(table.path).stat()
        )
        if os.path.samestat(status, source):
            raise BertganError(f"{out} is the input file. Write the output to another file.")
    suffix, format = out.suffix.lower(), table.layout.format
    misleads = suffix in DOCUMENTS or _NAMED_FORMATS.get(suffix, format) != format
    if misleads and suffix != table.path.suffix.lower():
        raise BertganError(
            f"The output has the input's format, {format}, so it cannot be called {out.name}. "
            f"End its name with .{'txt' if format == 'lines' else format}."
        )
