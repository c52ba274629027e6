"""Tables of prompts, alone or with their answers."""

import csv
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.rows import SUFFIXES, Dropped, Reading, encodes, folded
from bertgan.adapters.files.tables import require_other_file
from bertgan.adapters.files.texts import counted, name_of, parse, tidied
from bertgan.domain.display import inert
from bertgan.errors import BertganError, worded
from bertgan.paths import expanded

_ANSWER = "answer"


class Pair(NamedTuple):
    prompt: str
    answer: str
    #: How a message about it begins, such as ``replies.csv, line 3,``.
    place: str = ""


@dataclass(frozen=True)
class PromptTable:
    """Prompts exactly as they were given, and the file that they are from, if any."""

    prompts: list[str]
    #: What a message calls each.
    places: list[str] = field(default_factory=list)
    #: The name of their column, if it has one.
    column: str = ""
    path: Path | None = None


class _OfPrompts(Reading):
    """Messages name the option of the prompts' column."""

    def option(self, name: str) -> str:
        if name != "column":
            return super().option(name)
        in_python = "data.prompt_column" if self.prefix == "data." else "the argument prompt_column"
        return worded(in_python, "--prompt-column")


def read_pairs(
    path: Path, reading: Reading, prompt_column: str
) -> tuple[list[Pair], dict[str, int]]:
    """The pairs, tidied, and the count of the rows. A row with only one side is refused.

    Unless ``reading`` names the answers' column, it is the only other one, ``answer`` or ``text``.
    """
    name, of_prompts = name_of(path), replace(_OfPrompts(**vars(reading)), column=prompt_column)
    if folded(reading.column) == folded(prompt_column):
        raise BertganError(
            f"The prompts and the answers are both in {prompt_column!r}. Name two columns."
        )
    # Labels may be numbers, which only the other fields of a row can be.
    first, second = (reading, of_prompts) if reading.column else (of_prompts, reading)
    contents, _ = parse(path, first)
    if contents.format == "lines":
        raise BertganError(
            f"{name} is not a table, so it has no prompts and answers. Save it as CSV, TSV or "
            "JSON, with a column for each."
        )
    rows = list(contents.rows)
    data = [(row, dict(contents.others(row.source))) for row in rows if row.source is not None]
    names = list(dict.fromkeys(key for _, fields in data for key in fields))
    if not data:
        raise BertganError(f"{name} holds no text. Give one prompt and its answer to a row.")
    places = second.matches(names)
    if not second.column:
        places = (
            [0] if len(names) == 1 else replace(second, column=_ANSWER).matches(names) or places
        )
    if not places:
        raise BertganError(second.lacking(name, [*filter(None, [contents.column]), *names]))
    pairs = []
    for row, fields in data:
        place, other = f"{name}, {contents.unit} {row.place},", fields.get(names[places[0]])
        sides = _text(row.text, place), _text(other, place)
        pairs.append(checked(Pair(*(sides[::-1] if reading.column else sides), place)))
    return pairs, counted([row.text for row in rows], name).rows


def checked(pair: Pair) -> Pair:
    """The pair, tidied, unless one side is empty."""
    pair = Pair(tidied(pair.prompt), tidied(pair.answer), pair.place)
    if not (pair.prompt and pair.answer):
        side = "answer" if pair.prompt else "prompt"
        raise BertganError(f"{pair.place} has an empty {side}. Fill it in, or delete that row.")
    return pair


def _text(cell: Any, place: str) -> str:
    text = "" if isinstance(cell, Dropped | None) else str(cell)
    if not (isinstance(cell, str | int | Dropped | None) and encodes(text, "utf-8")):
        raise BertganError(f"{place} has {cell!r:.40} in place of a text. Give each side a string.")
    return text


def read_prompts(path: Path, reading: Reading) -> PromptTable:
    """Blank rows are passed over. One that has other cells and no prompt is refused."""
    (contents, _), name = parse(path, reading), name_of(path)
    rows = list(contents.rows)
    counted([row.text for row in rows], name)  # refuses a file with no text
    data = [row for row in rows if row.source is not None]
    places = [f"{name}, {contents.unit} {row.place}," for row in data]
    prompts = [_text(row.text, place) for row, place in zip(data, places, strict=True)]
    return PromptTable(prompts, places, contents.column, path)


def answers_writer(
    out: Path, source: Path | None, column: str
) -> Callable[[Sequence[str], Sequence[str]], int]:
    """Checks ``out`` now. The result writes prompts and answers there, in the format of its suffix,
    and returns how many cells got a ``'`` so that a spreadsheet cannot run them."""
    require_other_file(source, out := expanded(out))
    if not (format := SUFFIXES.get(out.suffix.lower())):
        raise BertganError(f"{out} must be a table. End its name with {', '.join(SUFFIXES)}.")
    if format == "parquet":
        from bertgan.adapters.files import parquet  # an extra, and slow to import
    names = column if folded(column) not in ("", _ANSWER) else "prompt", _ANSWER

    def write(*columns: Sequence[str]) -> int:
        rows = list(zip(*columns, strict=True))
        with replacing(out.resolve()) as unfinished:
            if format == "parquet":
                parquet.write(unfinished, dict(zip(names, columns, strict=True)))
                return 0
            with unfinished.open("w", encoding="utf-8", newline="") as file:
                if format in ("csv", "tsv"):
                    table = csv.writer(file, delimiter="," if format == "csv" else "\t")
                    table.writerows(map(inert, row) for row in (names, *rows))
                    return sum(inert(cell) != cell for row in rows for cell in row)
                records = [dict(zip(names, row, strict=True)) for row in rows]
                for each in [records] if format == "json" else records:
                    print(json.dumps(each, ensure_ascii=False), file=file)
                return 0

    return write
