"""The options for reading the user's files, and the summary of the rows that were read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from bertgan.api.reading import Reading, Texts, read
from bertgan.cli.common import tell
from bertgan.errors import BertganError

Column = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The column or JSON key that holds the text, or its number if the table has no "
        "header. Default: the only column, or the one called text.",
    ),
]
Encoding = Annotated[
    str, Option(metavar="NAME", help="The file's encoding, such as cp1252 or utf-16.")
]
Format = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The file's format: lines, csv, tsv, jsonl, json, parquet, csv-no-header, "
        "tsv-no-header or tsv-unquoted. With auto, the file's suffix decides.",
    ),
]
Sentences = Annotated[bool, Option("--sentences", help="Split paragraphs or cells into sentences.")]


def read_files(files: Sequence[Path], reading: Reading) -> dict[str, Texts]:
    return {name: read(file, reading) for name, file in by_name(files).items()}


def by_name(files: Sequence[Path]) -> dict[str, Path]:
    """Key the files by their names or, if two share a name, by their paths."""
    if len(set(files)) < len(files):
        raise BertganError("A file is named twice. Name each once.")
    unique_names = len({file.name for file in files}) == len(files)
    return {file.name if unique_names else str(file): file for file in files}


def print_row_counts(rows: Mapping[str, Mapping[str, int]]) -> None:
    """Print how many of each file's rows were read, kept and dropped."""
    for name, counts in rows.items():
        reasons = {key: n for key, n in counts.items() if key not in ("read", "kept")}
        dropped = f"; dropped: {format_counts(reasons)}" if reasons else ""
        line = f"{name}: {counts['read']} rows read, {counts['kept']} kept{dropped}"
        tell(line)


def format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {key.replace('_', ' ')}" for key, count in counts.items() if count)
