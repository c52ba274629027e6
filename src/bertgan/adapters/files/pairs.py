"""Reading tables of prompts and their answers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from bertgan.adapters.files.rows import Contents, Dropped, Reading, as_text, can_encode, folded
from bertgan.adapters.files.texts import count_rows, name_of, normalize_pair_text, parse
from bertgan.errors import BertganError, python_or_cli

ANSWER = "answer"
# These are the prefixes of numbered answer columns, such as ref0 to ref3.
_STEMS = ("ref", "reference", ANSWER, "target")


class Pair(NamedTuple):
    prompt: str
    answer: str
    #: The pair's location, with which an error message begins, such as ``replies.csv, line 3,``.
    place: str = ""


class PromptReading(Reading):
    """Reading options whose text column is the prompts' column. Errors name that option."""

    numbers: ClassVar[bool] = True

    @classmethod
    def of(cls, reading: Reading, prompt_column: str) -> "PromptReading":
        """Copy ``reading``, which may name the answers' column, to read ``prompt_column``."""
        if folded(reading.column) == folded(prompt_column):
            raise BertganError(
                f"The prompts and the answers are both in {prompt_column!r}. Name two columns."
            )
        return replace(cls(**vars(reading)), column=prompt_column)

    def option(self, name: str) -> str:
        if name != "column":
            return super().option(name)
        in_python = "data.prompt_column" if self.prefix == "data." else "the argument prompt_column"
        return python_or_cli(in_python, "--prompt-column")


def read_pairs(
    path: Path, reading: Reading, prompt_column: str, empty_answers: bool = False
) -> tuple[list[Pair], dict[str, int]]:
    """Return a file's pairs, and the numbers of rows read, kept and dropped."""
    contents, _ = parse(path, PromptReading.of(reading, prompt_column))
    if contents.format == "lines":
        raise BertganError(
            f"{name_of(path)} is not a table, so it has no prompts and answers. Save it as CSV, "
            "TSV or JSON, with a column for each."
        )
    return pairs_in(contents, name_of(path), reading, empty_answers)


def pairs_in(
    contents: Contents, name: str, reading: Reading, empty_answers: bool = False
) -> tuple[list[Pair], dict[str, int]]:
    """Return the pairs of a table that was read by its prompts' column, and its row counts.

    A row with no prompt is refused. So is a row with no answer, unless ``empty_answers`` is set.
    """
    rows = list(contents.rows)
    data = [(row, contents.others(row.source)) for row in rows if row.source is not None]
    columns = (
        _answer_columns(reading, name, contents, [fields for _, fields in data]) if data else []
    )
    pairs = []
    for row, fields in data:
        place = f"{name}, {contents.unit} {row.place},"
        cells = {folded(key): value for key, value in fields} | dict(fields)
        found = (cells.get(column, cells.get(folded(column))) for column in columns)
        prompt, *answers = (cell_text(cell, place) for cell in (row.text, *found))
        for answer in list(filter(str.strip, answers)) or [""] * bool(prompt.strip()):
            pairs.append(check_pair(Pair(prompt, answer, place), empty_answers))
    return pairs, count_rows([row.text for row in rows], name).rows


def _answer_columns(
    reading: Reading, name: str, contents: Contents, rows: Sequence[Sequence[tuple[str, Any]]]
) -> list[str]:
    """Return the name of the answers' column, or the names of several numbered ones.

    Unless ``reading`` names the column, these are tried in order: ``answer``, numbered columns such
    as ``ref0``, ``text``, and the only column beside the prompts.
    """
    names = list(dict.fromkeys(key for fields in rows for key, _ in fields if key.strip()))

    def called(column: str) -> list[str]:
        return [names[place] for place in replace(reading, column=column).matches(names)[:1]]

    def numbered(stem: str) -> list[str]:
        pattern = rf"{re.escape(folded(stem))}[ _.-]?\d*"
        found = [each for each in names if re.fullmatch(pattern, folded(each))]
        return found if any(each.strip()[-1].isdigit() for each in found) else []

    if reading.column:
        choices = [called(reading.column), numbered(reading.column)]
    else:
        data_columns = [each for each in names if each not in contents.index]
        choices = [
            called(ANSWER),
            *map(numbered, _STEMS),
            called("text"),
            data_columns * (len(data_columns) == 1),
        ]
    if not (columns := next(filter(None, choices), [])):
        wanted = replace(reading, column=reading.column or ANSWER)
        raise BertganError(wanted.lacking(name, [*filter(None, [contents.column]), *names]))
    if duplicates := [each for each in columns if [key for key, _ in rows[0]].count(each) > 1]:
        raise BertganError(f"{name} has two columns {duplicates[0]!r}. Rename one.")
    return columns


def listed_pairs(rows: Sequence[Any], name: str, empty_answers: bool = False) -> list[Pair]:
    """Convert in-memory rows, each of which must satisfy :func:`is_pair`, to checked pairs."""
    places = (f"{name}[{number}]" for number in range(len(rows)))
    return [
        row
        if isinstance(row, Pair)
        else check_pair(
            Pair(cell_text(row[0], place), cell_text(row[1], place), place), empty_answers
        )
        for row, place in zip(rows, places, strict=True)
    ]


def is_pair(row: Any) -> bool:
    """Return whether a row consists of two cells, such as a prompt and its answer."""
    if isinstance(row, Pair):
        return True
    cells = row if isinstance(row, tuple | list) else ()
    return len(cells) == 2 and all(isinstance(as_text(cell), str | None) for cell in cells)


def has_capitals(pairs: Iterable[Pair]) -> bool:
    """Return whether any answer has a capital letter."""
    return any(pair.answer != pair.answer.lower() for pair in pairs)


def check_pair(pair: Pair, empty_answers: bool = False) -> Pair:
    """Normalise a pair, keeping its inner white space. An empty prompt or answer is refused."""
    pair = Pair(normalize_pair_text(pair.prompt), normalize_pair_text(pair.answer), pair.place)
    if not (pair.prompt and (pair.answer or empty_answers)):
        side = "answer" if pair.prompt else "prompt"
        raise BertganError(f"{pair.place} has an empty {side}. Fill it in, or delete that row.")
    return pair


def cell_text(cell: Any, place: str) -> str:
    """Convert a cell to text. A number becomes its digits, and a missing value becomes ``""``."""
    if isinstance(text := as_text(cell), Dropped | None):
        return ""
    if not (isinstance(text, str) and can_encode(text, "utf-8")):
        raise BertganError(f"{place} has {cell!r:.40} in place of a text. Give each side a string.")
    return text
