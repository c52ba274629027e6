"""A corpus that a caller holds in memory, as the texts or the pairs that a run can store."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from bertgan.adapters.files import records
from bertgan.adapters.files.pairs import OfPrompts, is_pair, listed_pairs, pairs_in
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import strings
from bertgan.errors import BertganError

Rows = list[str] | list[tuple[str, str]]

#: For each setting that names files, the one that holds rows in their place.
STORED_IN = {"data.corpora": "data.texts", "data.test": "data.test_texts"}


def set_apart(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A caller's dotted settings in two parts: the rest, and those that hold rows in memory.

    Strings in ``data.corpora`` or ``data.test`` name files, and anything else there is rows.
    """
    rest, tables = dict(settings), {}
    for files, rows in STORED_IN.items():
        if rest.get(rows) is not None:
            rest[rows] = given = _gathered(rest[rows])
            # A stored configuration has an empty list beside its files.
            if _is_frame(given) or given or files not in rest:
                tables[rows] = rest.pop(rows)
        if files in rest:
            column, rest[files] = hasattr(rest[files], "to_list"), _gathered(rest[files])
            items = rest[files] if isinstance(rest[files], list) else ()
            names = all(isinstance(each, str | PathLike) for each in items)
            if column or _is_frame(rest[files]) or not names:
                tables[files] = rest.pop(files)
    return rest, tables


def rows_of(table: Any, name: str, reading: Reading, prompt_column: str) -> Rows:
    """The texts of a frame or a list, or else its pairs.

    An empty list is refused, or training would silently use the preset's corpus.
    """
    if isinstance(table, list) and len(table) == 1 and not is_pair(table[0]):
        inner = _gathered(table[0])
        table = inner if _is_frame(inner) or isinstance(inner, list) else table
    by = OfPrompts.of(reading, prompt_column) if prompt_column else reading
    if _is_frame(table):
        from bertgan.adapters.files.frames import Frame  # narwhals is slow to import

        contents = Frame(table, name := "The frame", by).contents(first=0)
    elif not isinstance(table, list):
        return strings(table, name)  # says what is wrong with it
    elif not table:
        raise BertganError(f"{name} is empty. Give at least one text, or name a file.")
    elif any(_is_frame(row) for row in table):
        raise BertganError("A frame must be the only corpus. Join the tables into one frame.")
    elif all(isinstance(row, Mapping) for row in table):
        contents = records.contents([dict(row) for row in table], name, by)
    elif isinstance(table[0], str):
        return strings(table, name)
    else:
        if odd := [number for number, row in enumerate(table) if not is_pair(row)]:
            raise BertganError(
                f"{name}[{odd[0]}] is {table[odd[0]]!r:.40}, and not a string or a pair of a "
                "prompt and an answer. Leave it out."
            )
        return [(pair.prompt, pair.answer) for pair in listed_pairs(table, name)]
    if prompt_column:
        return [(pair.prompt, pair.answer) for pair in pairs_in(contents, name, reading)[0]]
    texts = [row.text if isinstance(row.text, str) else "" for row in contents.rows]
    return rows_of(texts, name, reading, "")


def _gathered(given: Any) -> Any:
    """Any collection of rows as a list, since a generator can be gone through only once."""
    if isinstance(given, np.ndarray):
        return given.tolist()
    whole = _is_frame(given) or isinstance(given, str | bytes | Mapping)
    return list(given) if isinstance(given, Iterable) and not whole else given


def _is_frame(given: Any) -> bool:
    return hasattr(type(given), "columns")
