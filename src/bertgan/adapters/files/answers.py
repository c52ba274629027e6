"""Writing a table of prompts and their answers."""

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path

from bertgan.adapters.files.files import replacing
from bertgan.adapters.files.pairs import ANSWER
from bertgan.adapters.files.rows import SUFFIXES, folded
from bertgan.adapters.files.tables import require_other_file
from bertgan.domain.display import inert
from bertgan.errors import BertganError
from bertgan.paths import expanded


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
    names = column if folded(column) not in ("", ANSWER) else "prompt", ANSWER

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
