"""Users' texts, from a file or standard input, with every row accounted for."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from bertgan.errors import BertganError
from bertgan.storage import rows
from bertgan.storage.rows import Dropped, Reading, Row

STDIN = Path("-")
#: In characters. A novel on one line has fewer.
LONGEST_LINE = 5_000_000

# The thesis's sample files begin each line with its number, as in "[12/1000]<tab>".
_NUMBERING = re.compile(r"^\[\d+/\d+\]\t")
_UNDECODED = re.compile("[\ud800-\udfff]")
_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_DOCUMENTS = {".xlsx", ".xls", ".ods", ".parquet", ".docx", ".pdf", ".gz", ".zip"}


@dataclass(frozen=True)
class Texts:
    """What was read."""

    texts: list[str]
    #: How many rows were ``read`` and ``kept``, and how many dropped for each reason.
    rows: dict[str, int]


def read(path: Path, reading: Reading | None = None) -> Texts:
    """A file's texts, with white space tidied. The path ``-`` is standard input."""
    reading = reading or Reading()
    found = [
        _NUMBERING.sub("", row) if isinstance(row, str) else row for row in _rows(path, reading)
    ]
    return _tidied(found, _name(path), reading.sentences)


def read_verbatim(path: Path, reading: Reading) -> Texts:
    """Each line, or each cell of the text column, as it stands. Blank ones are kept."""
    return _counted(list(_rows(path, reading)), _name(path))


def from_list(texts: Iterable[str], name: str, sentences: bool = False) -> Texts:
    """A caller's strings, tidied as a file's are."""
    return _tidied(strings(texts, name), name, sentences)


def strings(texts: Iterable[str], name: str) -> list[str]:
    """Refuses a bare string, which would be read letter by letter, and anything but text."""
    if isinstance(texts, str | bytes):
        raise BertganError(
            f"{name} must be a list of texts, not one string: write [text], or Path(name) for a "
            "file."
        )
    listed = list(texts)
    for number, text in enumerate(listed):
        if not isinstance(text, str):
            raise BertganError(f"{name}[{number}] is {text!r:.40}, not a string. Leave it out.")
    return listed


def _name(path: Path) -> str:
    return "Standard input" if path == STDIN else str(path)


def _tidied(found: Sequence[Row], name: str, sentences: bool) -> Texts:
    tidy = [
        row if isinstance(row, Dropped) else " ".join(row.split()) or Dropped.EMPTY for row in found
    ]
    whole = _counted(tidy, name)
    return Texts(_sentences(whole.texts), whole.rows) if sentences else whole


def _counted(found: Sequence[Row], name: str) -> Texts:
    texts = [row for row in found if isinstance(row, str)]
    if not any(text.strip() for text in texts):
        raise BertganError(f"{name} holds no text. Give one text to a line or a row.")
    dropped = Counter(row.value for row in found if isinstance(row, Dropped))
    return Texts(texts, {"read": len(found), "kept": len(texts), **dropped})


def _sentences(paragraphs: Iterable[str]) -> list[str]:
    from sentencex import segment

    pieces = (piece.strip() for paragraph in paragraphs for piece in segment("en", paragraph))
    return [piece for piece in pieces if piece]


def _rows(path: Path, reading: Reading) -> Iterable[Row]:
    name, suffix = _name(path), path.suffix.lower()
    if suffix in _DOCUMENTS:
        raise BertganError(f"{name} is not a text file. Save it as CSV or plain text.")
    lines = list(_lines(path, reading))
    if not any(line.strip() for line in lines):
        return []
    match _SUFFIXES.get(suffix) if reading.format == "auto" else reading.format:
        case "csv" | "tsv":
            return rows.of_table(lines, name, reading)
        case "jsonl":
            return rows.of_json_lines(lines, name, reading)
        case None:
            rows.require_plain(lines, name, reading)
    plain = [line.rstrip("\r\n") for line in lines]
    return _unwrapped(plain) if reading.sentences else plain


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """Each paragraph on one line. Without blank lines between them, they already are."""
    runs = [list(run) for blank, run in groupby(lines, lambda line: not line.strip()) if not blank]
    for run in runs:
        wrapped = len(runs) > 1 or any(line.lstrip()[0].islower() for line in run[1:])
        yield from [" ".join(run)] if wrapped else run


def _lines(path: Path, reading: Reading) -> Iterator[str]:
    """With their ends. It stops at the first bad one, however large the file."""
    name, cure = _name(path), f"Name its encoding with {reading.option('encoding')}"
    try:
        with open(
            sys.stdin.fileno() if path == STDIN else path.expanduser(),
            encoding=reading.encoding,
            errors="surrogateescape",
            newline="",
            closefd=path != STDIN,
        ) as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
                if "\0" in line:
                    raise BertganError(f"{name} is binary, or else UTF-16. {cure}, as utf-16.")
                if bad := _UNDECODED.search(line):
                    raise BertganError(
                        f"{name}, line {number}, character {bad.start() + 1}, is not "
                        f"{reading.encoding.upper()}. {cure}, such as cp1252 or latin-1."
                    )
                if len(line) > LONGEST_LINE:
                    raise BertganError(
                        f"{name}, line {number}, has more than {LONGEST_LINE:,} characters. "
                        "Break it into lines."
                    )
                yield line.removeprefix("\ufeff")
    except OSError as error:
        raise BertganError(f"Cannot read {name}: {error.strerror}.") from None
    except (LookupError, UnicodeError) as error:
        raise BertganError(f"Cannot read {name} as {reading.encoding} ({error}). {cure}.") from None
