"""Converting an in-memory corpus, such as a list or a data frame, to rows that a run can store."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from bertgan.adapters.files import records
from bertgan.adapters.files.pairs import PromptReading, is_pair, listed_pairs, pairs_in
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import as_string_list
from bertgan.errors import BertganError

Rows = list[str] | list[tuple[str, str]]

#: Maps each setting that names files to the setting that holds in-memory rows in their place.
STORED_IN = {"data.corpora": "data.texts", "data.test": "data.test_texts"}


def split_in_memory_rows(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split dotted settings into (ordinary settings, settings that hold in-memory rows).

    Strings in ``data.corpora`` or ``data.test`` name files, and anything else there is rows.
    """
    rest = dict(settings)
    tables = {}
    for files, rows in STORED_IN.items():
        if rest.get(rows) is not None:
            rest[rows] = given = _as_list(rest[rows])
            # A stored configuration has an empty list beside its files.
            if _is_frame(given) or given or files not in rest:
                tables[rows] = rest.pop(rows)
        if files in rest:
            is_series = hasattr(rest[files], "to_list")
            rest[files] = _as_list(rest[files])
            items = rest[files] if isinstance(rest[files], list) else ()
            are_paths = all(isinstance(each, str | PathLike) for each in items)
            if is_series or _is_frame(rest[files]) or not are_paths:
                tables[files] = rest.pop(files)
    return rest, tables


def rows_of(table: Any, name: str, reading: Reading, prompt_column: str) -> Rows:
    """Return the texts, or the (prompt, answer) pairs, of a data frame or a list.

    An empty list is refused, or training would silently use the preset's corpus.
    """
    if isinstance(table, list) and len(table) == 1 and not is_pair(table[0]):
        inner = _as_list(table[0])
        table = inner if _is_frame(inner) or isinstance(inner, list) else table
    text_reading = PromptReading.of(reading, prompt_column) if prompt_column else reading
    if _is_frame(table):
        from bertgan.adapters.files.frames import Frame  # narwhals is slow to import

        contents = Frame(table, name := "The frame", text_reading).contents(first=0)
    elif not isinstance(table, list):
        return as_string_list(table, name)  # this raises an error that says what is wrong
    elif not table:
        raise BertganError(f"{name} is empty. Give at least one text, or name a file.")
    elif any(_is_frame(row) for row in table):
        raise BertganError("A frame must be the only corpus. Join the tables into one frame.")
    elif all(isinstance(row, Mapping) for row in table):
        contents = records.contents([dict(row) for row in table], name, text_reading)
    elif isinstance(table[0], str):
        return as_string_list(table, name)
    else:
        if invalid := [number for number, row in enumerate(table) if not is_pair(row)]:
            raise BertganError(
                f"{name}[{invalid[0]}] is {table[invalid[0]]!r:.40}, and not a string or a pair "
                "of a prompt and an answer. Leave it out."
            )
        return [(pair.prompt, pair.answer) for pair in listed_pairs(table, name)]
    if prompt_column:
        return [(pair.prompt, pair.answer) for pair in pairs_in(contents, name, reading)[0]]
    texts = [row.text if isinstance(row.text, str) else "" for row in contents.rows]
    return rows_of(texts, name, reading, "")


def _as_list(given: Any) -> Any:
    """Convert a collection of rows to a list, since a generator can be iterated only once.

    A data frame, a string or a mapping is returned unchanged.
    """
    if isinstance(given, np.ndarray):
        return given.tolist()
    whole = _is_frame(given) or isinstance(given, str | bytes | Mapping)
    return list(given) if isinstance(given, Iterable) and not whole else given


def _is_frame(given: Any) -> bool:
    return hasattr(type(given), "columns")
