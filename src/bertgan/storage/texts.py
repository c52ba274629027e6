"""Plain-text files with one text a line."""

import re
from pathlib import Path

from bertgan.errors import BertganError

# The thesis's sample files begin each line with its number, as in "[12/1000]<tab>".
_NUMBERING = re.compile(r"^\[\d+/\d+\]\t")
_TABLES = {".csv", ".tsv", ".json", ".jsonl", ".xlsx"}


def read_texts(path: Path) -> list[str]:
    """The lines that are not blank, with white space tidied."""
    if path.suffix.lower() in _TABLES:
        raise BertganError(f"{path} is a table. Save its text as plain text, one sample a line.")
    try:
        content = path.read_text("utf-8-sig")
    except OSError as error:
        raise BertganError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BertganError(f"{path}, line {line}, is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in content:
        raise BertganError(f"{path} is binary or UTF-16, not plain text. Save it as UTF-8.")
    lines = (" ".join(_NUMBERING.sub("", line).split()) for line in content.split("\n"))
    if not (texts := [line for line in lines if line]):
        raise BertganError(f"{path} holds no text. Write one sample a line.")
    return texts
