"""Reading a file's rows, and writing a file of the same format with new texts."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from bertgan.adapters.files.annotations import find_annotation, quotations
from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.rows import DOCUMENTS, SUFFIXES, Contents, Reading, Row, can_encode
from bertgan.adapters.files.texts import STDIN, count_rows, name_of, parse
from bertgan.domain.display import escape_controls
from bertgan.errors import BertganError
from bertgan.paths import expand_user

STDOUT = Path("-")


@dataclass(frozen=True)
class Table:
    """The data rows of a file or a frame: all but its blank rows, titles and headers."""

    contents: Contents = field(repr=False)
    data: list[Row] = field(repr=False)
    #: How many rows were ``read``, how many have a text (``kept``), and why the others have none.
    rows: dict[str, int] = field(default_factory=dict)
    path: Path = STDIN
    encoding: str = "utf-8"
    #: The byte-order mark with which the file begins, if any.
    mark: str = ""

    @cached_property
    def texts(self) -> list[str]:
        """Each row's text, exactly as it is. It is empty if the row has none."""
        texts = (row.text for row in self.data)
        return [text if isinstance(text, str) and text.strip() else "" for text in texts]

    @property
    def escaped(self) -> int:
        """How many cells were written with an apostrophe, because they would run as formulas."""
        return len(self.contents.escaped)

    def place(self, row: int) -> str:
        """Return a row's location for messages: ``line 3`` or, in a JSON array, ``record 3``."""
        return f"{self.contents.unit} {self.data[row].place}"

    def quoted(self, row: int) -> Iterator[str]:
        """Yield the parts of a row's text that also occur in its other fields."""
        fields = self.contents.others(self.data[row].source)
        return quotations(self.texts[row], (value for _, value in fields))

    def can_hold(self, text: str) -> bool:
        """Return whether the file's encoding can hold this text. JSON and Parquet hold any text."""
        return self.contents.format in ("json", "jsonl", "parquet") or can_encode(
            text, self.encoding
        )


def read_table(path: Path, reading: Reading) -> Table:
    """Read a file, or standard input for ``-``. Texts are never split into sentences."""
    contents, mark = parse(path, reading)
    name = name_of(path)
    rows = list(contents.rows)
    counts = count_rows([row.text for row in rows], name).rows
    table = table_of(replace(contents, rows=rows), name)
    return replace(table, rows=counts, path=path, encoding=reading.encoding, mark=mark)


def table_of(contents: Contents, name: str) -> Table:
    """Build a table. It is refused if a field depends on the text's wording, as spans do."""
    data = [row for row in contents.rows if row.source is not None]
    rows = ((r.text, contents.others(r.source)) for r in data if isinstance(r.text, str) and r.text)
    if relation := find_annotation(rows):
        raise BertganError(
            f"In {name}, the field {relation}, so it would be wrong for a variant. Augment a copy "
            "without that field, and annotate the variants afresh."
        )
    return Table(contents, data)


@contextmanager
def writing(table: Table, out: Path) -> Iterator[Callable[[int, str], None]]:
    """Yield ``write(row, text)``, which writes the table's row of that index with a new text.

    Rows may come in any order, and any number of times. The file ``out`` is replaced only when
    the block ends without an error. ``-`` is standard output. Check each new text with
    :meth:`Table.can_hold` first.
    """
    contents = table.contents
    between = ""
    with _output(table, out) as file:
        if contents.writer:
            with contents.writer(file) as add:
                yield lambda row, text: add(table.data[row].source, text)
            return
        encode = codecs.getincrementalencoder(table.encoding)().encode

        def put(text: str) -> None:
            if file.isatty():
                print(escape_controls(text), end="", flush=True)
            else:
                file.write(encode(text))
                file.flush()

        def write(row: int, text: str) -> None:
            nonlocal between
            put(between + contents.rewrite(table.data[row].source, text))
            between = contents.between

        put(table.mark + contents.opening)
        yield write
        put(contents.closing)


@contextmanager
def _output(table: Table, out: Path) -> Iterator[BinaryIO]:
    if out == STDOUT:
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        require_other_file(table.path, out := expand_user(out))
        _require_format(table, out)
        with replacing(out.resolve()) as unfinished, unfinished.open("wb") as file:
            yield file


def require_other_file(path: Path | None, out: Path, role: str = "input") -> None:
    """Refuse an output that is not a regular file, or is the same file as ``path`` by any link."""
    if os.path.islink(os.path.realpath(out)):  # noqa: PTH114
        raise BertganError(f"{out} is a link that leads back to itself. Name another file.")
    with suppress(OSError):  # it does not exist yet
        # If the folder "new" is missing, new/../file does not exist, but writing would still
        # replace file.
        status = (target := out if out.exists() else Path(os.path.realpath(out))).stat()
        if not target.is_file():
            what = "a folder" if target.is_dir() else "not an ordinary file"
            raise BertganError(f"{out} is {what}. Name a file, or - for standard output.")
        source = path and (
            os.fstat(sys.stdin.fileno()) if path == STDIN else expand_user(path).stat()
        )
        if source and os.path.samestat(status, source):
            raise BertganError(f"{out} is the {role} file. Write the output to another file.")


def _require_format(table: Table, out: Path) -> None:
    suffix, format = out.suffix.lower(), table.contents.format
    misleads = suffix in DOCUMENTS or (SUFFIXES | {".txt": "lines"}).get(suffix, format) != format
    if misleads and suffix != table.path.suffix.lower():
        raise BertganError(
            f"The output has the input's format, {format}, so it cannot be called {out.name}. "
            f"End its name with .{'txt' if format == 'lines' else format}."
        )
