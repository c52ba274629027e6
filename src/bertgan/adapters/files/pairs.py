"""Reading tables of prompts, alone or with their answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bertgan.adapters.files.rows import Contents, Dropped, Reading, encodes, folded
from bertgan.adapters.files.texts import STDIN, counted, name_of, parse, tidied
from bertgan.errors import BertganError, worded
from bertgan.paths import expanded

ANSWER = "answer"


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

    Unless ``reading`` names the answers' column, it is ``text``, the only other one, or ``answer``.
    """
    name, of_prompts = name_of(path), replace(_OfPrompts(**vars(reading)), column=prompt_column)
    if folded(reading.column) == folded(prompt_column):
        raise BertganError(
            f"The prompts and the answers are both in {prompt_column!r}. Name two columns."
        )
    contents, by_answers = _parsed(path, reading, of_prompts)
    if contents.format == "lines":
        raise BertganError(
            f"{name} is not a table, so it has no prompts and answers. Save it as CSV, TSV or "
            "JSON, with a column for each."
        )
    rows = list(contents.rows)
    counts = counted([row.text for row in rows], name).rows
    data = [(row, contents.others(row.source)) for row in rows if row.source is not None]
    column = _other(of_prompts if by_answers else reading, name, contents, [f for _, f in data])
    pairs = []
    for row, fields in data:
        place, other = f"{name}, {contents.unit} {row.place},", dict(fields).get(column)
        sides = _text(row.text, place), _text(other, place)
        pairs.append(checked(Pair(*(sides[::-1] if by_answers else sides), place)))
    return pairs, counts


def _parsed(path: Path, reading: Reading, of_prompts: Reading) -> tuple[Contents, bool]:
    """The rows, and whether their texts are the answers.

    They are if that column is known, since a label may be a number, which a text may not.
    """
    if reading.column:
        return parse(path, reading)[0], True
    if path != STDIN and expanded(path).is_file():  # a pipe can be read only once
        with suppress(BertganError):
            contents, _ = parse(path, reading)
            if folded(contents.column) == "text" != folded(of_prompts.column):
                return contents, True
    return parse(path, of_prompts)[0], False


def _other(
    wanted: Reading, name: str, contents: Contents, rows: Sequence[Sequence[tuple[str, Any]]]
) -> str:
    """The name of the pairs' second column."""
    names = list(dict.fromkeys(key for fields in rows for key, _ in fields if key.strip()))
    places = wanted.matches(names)
    if not wanted.column:
        places = [0] if len(names) == 1 else replace(wanted, column=ANSWER).matches(names)
    if not places:
        raise BertganError(wanted.lacking(name, [*filter(None, [contents.column]), *names]))
    if [key for key, _ in rows[0]].count(column := names[places[0]]) > 1:
        raise BertganError(f"{name} has two columns {column!r}. Rename one.")
    return column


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
