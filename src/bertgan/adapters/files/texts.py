"""Reading the user's texts from a file or standard input, and counting the dropped rows."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from threading import Lock
from unicodedata import normalize

from bertgan.adapters.files import delimited, headers, records
from bertgan.adapters.files.rows import (
    DOCUMENTS,
    SUFFIXES,
    Contents,
    Dropped,
    Reading,
    Row,
    line_end,
)
from bertgan.domain.display import from_line
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.thesis.text import NUMBERING

STDIN = Path("-")
#: The most characters that a line may have. A novel on one line has fewer.
LONGEST_LINE = 5_000_000
#: The limit for a ``.json`` file, which may hold a whole data set on one line.
LONGEST_JSON_LINE = 200_000_000

_UNDECODED = re.compile("[\ud800-\udfff]")
_CSV_LIMIT_LOCK = Lock()


@dataclass(frozen=True)
class Texts:
    """The texts of a file or a list."""

    texts: list[str]
    #: How many rows were ``read`` and ``kept``, and how many dropped for each reason.
    rows: dict[str, int]


def read(path: Path, reading: Reading | None = None) -> Texts:
    """Read a file's texts, and normalise their spacing and accents. ``-`` is standard input."""
    reading = reading or Reading()
    contents, _ = parse(path, reading)
    if contents.format == "lines":
        rows = [row._replace(text=from_line(str(row.text))) for row in contents.rows]
        contents = replace(contents, rows=rows)
    texts = _texts(contents, reading)
    found = [NUMBERING.sub("", text) if isinstance(text, str) else text for text in texts]
    return _normalize_rows(found, name_of(path), reading.sentences)


def read_verbatim(path: Path, reading: Reading) -> Texts:
    """Read each line, or each cell of the text column, exactly as it is. Blank ones are kept."""
    return count_rows(_texts(parse(path, reading)[0], reading), name_of(path), blanks=True)


def from_list(texts: Iterable[str] | Path, name: str, sentences: bool = False) -> Texts:
    """Normalise in-memory strings as :func:`read` does, or read the file if given a ``Path``."""
    if isinstance(texts, Path):
        return read(texts, Reading(sentences=sentences))
    return _normalize_rows(as_string_list(texts, name), name, sentences)


def as_string_list(texts: Iterable[str], name: str) -> list[str]:
    """Return the texts as a list. A bare string or a whole table is refused.

    Iterating over those would give single letters, or the names of the columns.
    """
    if isinstance(texts, str | bytes):
        raise BertganError(
            f"{name} must be a list of texts, not one string: write [text], or Path(name) for a "
            "file."
        )
    kind = type(texts).__name__
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise BertganError(
            f'{name} must be a list of texts, not a {kind}. Pass one column, as in table["text"].'
        )
    if not isinstance(texts, Iterable):
        raise BertganError(f"{name} must be a list of texts, not a {kind}.")
    listed = list(texts)
    for number, text in enumerate(listed):
        if not isinstance(text, str):
            raise BertganError(f"{name}[{number}] is {text!r:.40}, not a string. Leave it out.")
    return listed


def normalize_text(text: str) -> str:
    """Collapse all white space to single spaces, and apply Unicode NFC."""
    return normalize("NFC", " ".join(text.split()))


def normalize_pair_text(text: str) -> str:
    r"""Normalise a prompt or an answer: strip its ends, apply NFC, and turn CRLF into LF.

    >>> normalize_pair_text(" 1.\tOpen  it\r\n2. Shut it\n")
    '1.\tOpen  it\n2. Shut it'
    """
    return normalize("NFC", re.sub(r"(?<!\r)\r+\n", "\n", text).strip())


def name_of(path: Path) -> str:
    """Return the file's name for error messages."""
    return "Standard input" if path == STDIN else str(path)


def count_rows(found: Sequence[str | Dropped], name: str, blanks: bool = False) -> Texts:
    """Return the rows' texts and the row counts. A file with no text at all is refused."""
    found = [r if blanks or isinstance(r, Dropped) or r.strip() else Dropped.EMPTY for r in found]
    texts = [row for row in found if isinstance(row, str)]
    if not any(text.strip() for text in texts):
        raise BertganError(f"{name} holds no text. Give one text to a line or a row.")
    dropped = Counter(row.value for row in found if isinstance(row, Dropped))
    return Texts(texts, {"read": len(found), "kept": len(texts), **dropped})


def parse(path: Path, reading: Reading) -> tuple[Contents, str]:
    """Return a file's rows, and its byte-order mark or ``""``."""
    name = name_of(path)
    suffix = path.suffix.lower()
    if suffix in DOCUMENTS:
        raise BertganError(f"{name} is not a text file. Save it as CSV or plain text.")
    format = SUFFIXES.get(suffix) if reading.format == "auto" else reading.format
    if format == "parquet":
        from bertgan.adapters.files import parquet  # pyarrow is optional, and slow to import

        return parquet.parse(None if path == STDIN else expand_user(path), name, reading), ""
    lines = list(_lines(path, reading, LONGEST_JSON_LINE if format == "json" else LONGEST_LINE))
    mark = "\ufeff" if lines and lines[0].startswith("\ufeff") else ""
    # Concatenated files have a byte-order mark at each join.
    lines = [line.removeprefix("\ufeff") for line in lines]
    with _CSV_LIMIT_LOCK:  # csv's field size limit is global, so it is restored
        old_limit = csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
        try:
            return _parse_lines(lines or [""], name, reading, format), mark
        finally:
            csv.field_size_limit(old_limit)


def _parse_lines(lines: list[str], name: str, reading: Reading, format: str | None) -> Contents:
    first, *rest = list(filter(str.strip, lines)) or [""]
    if first and format != "lines":
        if first.startswith("```") and rest and rest[-1].strip() == "```":
            raise BertganError(f"{name} is inside a code fence. Delete its first and last lines.")
        if format in ("json", "jsonl"):
            return records.parse(lines, name, reading)
        if format:
            return delimited.parse(lines, name, reading, format)
        table = (is_json := records.is_json(lines)) or headers.looks_like_table(lines, reading)
        if table and reading.may_be_a_header(first):
            raise BertganError(
                f"{name} begins like a table. Set {reading.option('format')} to "
                f"{'json or jsonl' if is_json else 'csv'}, or to lines if it is plain text."
            )
    texts = (line.rstrip("\r\n") for line in lines)
    end = line_end(lines)
    rows = [
        Row(line, text, text) if text.strip() else Row(line, text, blank=True)
        for line, text in enumerate(texts, 1)
    ]
    return Contents(
        "lines", rows, lambda _, text: re.sub(r"[\r\n]+", " ", text) + end, lambda _: ()
    )


def _texts(contents: Contents, reading: Reading) -> Sequence[str | Dropped]:
    if reading.sentences and contents.format == "lines":
        return list(_join_wrapped_lines([str(row.text) for row in contents.rows]))
    return [row.text for row in contents.rows]


def _normalize_rows(found: Sequence[str | Dropped], name: str, sentences: bool) -> Texts:
    tidy = [normalize_text(r) if isinstance(r, str) else r for r in found]
    whole = count_rows(tidy, name)
    if not sentences:
        return whole
    from sentencex import segment

    pieces = (piece.strip() for paragraph in whole.texts for piece in segment("en", paragraph))
    return Texts([piece for piece in pieces if piece], whole.rows)


def _join_wrapped_lines(lines: list[str]) -> Iterator[str]:
    """Join the lines of each hard-wrapped paragraph.

    In a file with no blank line, each line is its own paragraph, unless a line after the first
    starts in lower case.
    """
    blocks = [
        list(block) for blank, block in groupby(lines, lambda line: not line.strip()) if not blank
    ]
    for block in blocks:
        wrapped = len(blocks) > 1 or any(line.lstrip()[0].islower() for line in block[1:])
        yield from [" ".join(block)] if wrapped else block


def _lines(path: Path, reading: Reading, longest: int) -> Iterator[str]:
    """Yield the lines with their line ends. An error is raised as soon as a bad line is read."""
    name = name_of(path)
    cure = f"Name its encoding with {reading.option('encoding')}"
    try:
        with open(
            sys.stdin.fileno() if path == STDIN else expand_user(path),
            encoding=reading.encoding,
            errors="surrogateescape",
            newline="",
            closefd=path != STDIN,
        ) as file:
            for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
                if "\0" in line:
                    raise BertganError(
                        f"{name}, line {number}, holds a zero byte, so it may be binary or UTF-16. "
                        f"{cure}, such as utf-16, or delete that byte."
                    )
                if bad := _UNDECODED.search(line):
                    raise BertganError(
                        f"{name}, line {number}, character {bad.start() + 1}, is not "
                        f"{reading.encoding.upper()}. {cure}, such as cp1252 or latin-1."
                    )
                if len(line) > longest:
                    raise BertganError(
                        f"{name}, line {number}, has more than {longest:,} characters. "
                        "Break it into lines."
                    )
                yield line
    except OSError as error:
        raise BertganError(f"Cannot read {name}: {error.strerror}.") from None
    except (LookupError, UnicodeError) as error:
        raise BertganError(f"Cannot read {name} as {reading.encoding} ({error}). {cure}.") from None
