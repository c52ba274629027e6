"""Writing a table of prompts, with every column that they had, and their answers."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.pairs import ANSWER
from bertgan.adapters.files.prompts import PromptTable
from bertgan.adapters.files.records import dumped, spelt
from bertgan.adapters.files.rows import SUFFIXES, folded
from bertgan.domain.display import inert
from bertgan.errors import BertganError
from bertgan.paths import expanded

Record = dict[str, Any]


@contextmanager
def answers_writer(
    out: Path, table: PromptTable, column: str
) -> Iterator[Callable[[Sequence[Sequence[str]]], int]]:
    """Yields ``write(answers)``, which takes each prompt's answers and writes a row for each.

    It returns how many cells got a ``'`` so that a spreadsheet cannot run them. ``column`` names
    prompts that have no header. What could go wrong is tried on entry, before any work is done.
    """
    if not (format := SUFFIXES.get((out := expanded(out)).suffix.lower())):
        raise BertganError(f"{out} must be a table. End its name with {', '.join(SUFFIXES)}.")
    stored = table.contents and table.contents.parquet
    if format == "parquet":
        from bertgan.adapters.files import parquet  # an extra, and slow to import

        if not stored:
            names, records = _records(table, column)
            stored = parquet.of_columns({name: [r.get(name) for r in records] for name in names})
        place = table.contents.place if table.contents else 0
        names = _beside_answers(stored.table.column_names, place)
        put = partial(parquet.write_with, stored, [*names, ANSWER])
    else:
        put = partial(_write_text, format, *_records(table, column))

    def write(found: Sequence[Sequence[str]]) -> int:
        rows = [(row, answer) for row, each in enumerate(found) for answer in each or [""]]
        return put(unfinished, *zip(*rows, strict=True)) if rows else put(unfinished, (), ())

    with replacing(out.resolve()) as unfinished:
        unfinished.touch()
        yield write


def _records(table: PromptTable, column: str) -> tuple[list[str], list[Record]]:
    """The names of the columns in their order, and each prompt's row under those names."""
    contents = table.contents
    if contents and contents.parquet:
        names, rows = contents.parquet.table.column_names, contents.parquet.rows()
        place = contents.place
    else:
        others = [
            _distinct(contents.others(source)) if contents and source is not None else {}
            for source in table.sources or table.prompts
        ]
        keys = list(dict.fromkeys(key for fields in others for key in fields))
        place = min(contents.place, len(keys)) if contents else 0
        names = [*keys[:place], (contents and contents.column) or column, *keys[place:]]
        rows = [[fields.get(key, ...) for key in keys] for fields in others]
        for row, prompt in zip(rows, table.prompts, strict=True):
            row.insert(place, prompt)
    names = _beside_answers(names, place)
    # An ellipsis stands for a field that a record lacks, which is not the same as null.
    return names, [{n: v for n, v in zip(names, row, strict=True) if v is not ...} for row in rows]


def _beside_answers(names: Sequence[str], place: int) -> list[str]:
    """Distinct names for the columns, none of them ``answer``. The prompts are at ``place``."""
    free = [
        ("prompt" if number == place else "reference") if folded(name) == ANSWER else name
        for number, name in enumerate(names)
    ]
    # The columns that had a name first keep it.
    order = sorted(range(len(names)), key=lambda number: (free[number] != names[number], number))
    final = {number: name for name, number in _distinct((free[n], n) for n in order).items()}
    return [final[number] for number in range(len(names))]


def _distinct(fields: Iterable[tuple[str, Any]]) -> Record:
    """The fields by name. A repeated name gets a number, as in ``note_2``."""
    record: Record = {}
    for name, value in fields:
        free, number = name, 1
        while free in record:
            free = f"{name}_{(number := number + 1)}"
        record[free] = value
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
    # Half of an escaped pair, which a JSON field may hold, is written as its escape.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if format in ("json", "jsonl"):
            for each in [written] if format == "json" else written:
                print(dumped(each), file=file)
            return 0
        header = [*names, ANSWER]
        cells = [header, *([spelt(record.get(name)) for name in header] for record in written)]
        # Quotes around its header show a reader that a TSV file's quotes are not part of the text.
        broken = format == "tsv" and any({*cell} & {*"\r\n"} for row in cells for cell in row)
        csv.writer(
            file,
            delimiter="," if format == "csv" else "\t",
            quoting=csv.QUOTE_ALL if broken else csv.QUOTE_MINIMAL,
        ).writerows(map(inert, row) for row in cells)
        return sum(inert(cell) != cell for row in cells for cell in row)
