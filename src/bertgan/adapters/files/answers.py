"""Writing a table that has the prompts, their other columns, and their answers."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.pairs import ANSWER
from bertgan.adapters.files.prompts import PromptTable
from bertgan.adapters.files.records import to_cell, to_json
from bertgan.adapters.files.rows import SUFFIXES, folded
from bertgan.domain.display import escape_formula
from bertgan.errors import BertganError
from bertgan.paths import expand_user

Record = dict[str, Any]


@contextmanager
def answers_writer(
    out: Path, table: PromptTable, column: str
) -> Iterator[Callable[[Sequence[Sequence[str]]], int]]:
    """Yield ``write(answers)``, which takes each prompt's answers and writes one row per answer.

    ``write`` returns how many cells it prefixed with ``'`` so that a spreadsheet does not run them
    as formulas. ``column`` is the header for prompts that have none. The output path and format are
    checked on entry, before any prompt is answered.
    """
    if not (format := SUFFIXES.get((out := expand_user(out)).suffix.lower())):
        raise BertganError(f"{out} must be a table. End its name with {', '.join(SUFFIXES)}.")
    stored = table.contents and table.contents.parquet
    if format == "parquet":
        from bertgan.adapters.files import parquet  # pyarrow is optional, and slow to import

        if not stored:
            names, records = _records(table, column)
            stored = parquet.from_columns({name: [r.get(name) for r in records] for name in names})
        place = table.contents.place if table.contents else 0
        names = _output_column_names(stored.table.column_names, place)
        write_rows = partial(parquet.write_with_column, stored, [*names, ANSWER])
    else:
        write_rows = partial(_write_text, format, *_records(table, column))

    def write(answers: Sequence[Sequence[str]]) -> int:
        rows = [(row, answer) for row, each in enumerate(answers) for answer in each or [""]]
        return (
            write_rows(unfinished, *zip(*rows, strict=True))
            if rows
            else write_rows(unfinished, (), ())
        )

    with replacing(out.resolve()) as unfinished:
        unfinished.touch()
        yield write


def _records(table: PromptTable, column: str) -> tuple[list[str], list[Record]]:
    """Return the column names in order, and each prompt's row as a dictionary."""
    contents = table.contents
    if contents and contents.parquet:
        names, rows = contents.parquet.table.column_names, contents.parquet.rows()
        place = contents.place
    else:
        others = [
            _with_unique_names(contents.others(source)) if contents and source is not None else {}
            for source in table.sources or table.prompts
        ]
        keys = list(dict.fromkeys(key for fields in others for key in fields))
        place = min(contents.place, len(keys)) if contents else 0
        names = [*keys[:place], (contents and contents.column) or column, *keys[place:]]
        rows = [[fields.get(key, ...) for key in keys] for fields in others]
        for row, prompt in zip(rows, table.prompts, strict=True):
            row.insert(place, prompt)
    names = _output_column_names(names, place)
    # An ellipsis stands for a field that a record lacks, which is not the same as null.
    return names, [{n: v for n, v in zip(names, row, strict=True) if v is not ...} for row in rows]


def _output_column_names(names: Sequence[str], place: int) -> list[str]:
    """Return unique column names that leave ``answer`` free. ``place`` is the prompts' column."""
    renamed = [
        ("prompt" if number == place else "reference") if folded(name) == ANSWER else name
        for number, name in enumerate(names)
    ]
    # If two names clash, the column that was not renamed above keeps its name.
    order = sorted(range(len(names)), key=lambda number: (renamed[number] != names[number], number))
    final = {
        number: name for name, number in _with_unique_names((renamed[n], n) for n in order).items()
    }
    return [final[number] for number in range(len(names))]


def _with_unique_names(fields: Iterable[tuple[str, Any]]) -> Record:
    """Return the fields as a dictionary. A repeated name gets a number, as in ``note_2``."""
    record: Record = {}
    for name, value in fields:
        unique, number = name, 1
        while unique in record:
            unique = f"{name}_{(number := number + 1)}"
        record[unique] = value
    return record


def _write_text(
    format: str,
    names: Sequence[str],
    records: Sequence[Record],
    path: Path,
    rows: Sequence[int],
    answers: Sequence[str],
) -> int:
    written = [records[row] | {ANSWER: answer} for row, answer in zip(rows, answers, strict=True)]
    # A JSON field may hold a lone surrogate, which is written as a backslash escape.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if format in ("json", "jsonl"):
            for each in [written] if format == "json" else written:
                print(to_json(each), file=file)
            return 0
        header = [*names, ANSWER]
        cells = [header, *([to_cell(record.get(name)) for name in header] for record in written)]
        # Quotes around its header show a reader that a TSV file's quotes are not part of the text.
        has_line_breaks = format == "tsv" and any(
            {*cell} & {*"\r\n"} for row in cells for cell in row
        )
        csv.writer(
            file,
            delimiter="," if format == "csv" else "\t",
            quoting=csv.QUOTE_ALL if has_line_breaks else csv.QUOTE_MINIMAL,
        ).writerows(map(escape_formula, row) for row in cells)
        return sum(escape_formula(cell) != cell for row in cells for cell in row)
