"""Selecting the rows of an Arrow table without losing a column's type or a pandas index."""

import json
from collections.abc import Sequence

import pyarrow as pa


def with_index(table: pa.Table) -> pa.Table:
    """Return the table, with a column for each pandas index that is stored only as a range.

    pandas keeps a range in the metadata, which no longer fits once rows repeat. Its default index,
    0, 1, 2 with no name, holds no information and gets no column.
    """
    metadata = table.schema.pandas_metadata or {}
    levels = metadata.get("index_columns", [])
    for number, level in enumerate(levels):
        if not isinstance(level, dict):
            continue
        name, values = level["name"], range(level["start"], level["stop"], level["step"])
        default = name is None and len(levels) == 1 and values == range(len(table))
        if default or len(values) != len(table):  # pandas too ignores a range of another length
            continue
        named = name is not None and str(name) not in table.column_names
        levels[number] = column = str(name) if named else f"__index_level_{number}__"
        types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        metadata["columns"].append({"name": name, "field_name": column, **types})
        table = table.append_column(column, pa.array(values, pa.int64())).replace_schema_metadata(
            table.schema.metadata | {b"pandas": json.dumps(metadata)}
        )
    return table


def index_columns(table: pa.Table) -> list[str]:
    """Return the names of the columns that hold a pandas index."""
    levels = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def take_rows(table: pa.Table, rows: Sequence[int]) -> pa.Table:
    """Return the rows at these indices. ``Table.take`` fails on types such as ``string_view``."""
    slices = [table.slice(row, 1) for row in rows] or [table.slice(0, 0)]
    return pa.concat_tables(slices).combine_chunks()


def with_texts(table: pa.Table, place: int, texts: Sequence[str]) -> pa.Table:
    """Return the table with the column at index ``place`` replaced by ``texts``."""
    field = table.field(place)
    if pa.types.is_dictionary(field.type):  # a categorical column cannot hold new values
        field = field.with_type(field.type.value_type)
    return table.set_column(place, field, pa.array(texts, field.type))


def rename_columns(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Return the table with its columns renamed, in the pandas metadata too."""
    metadata = table.schema.metadata or {}
    new = dict(zip(table.column_names[::-1], names[::-1], strict=True))
    if pandas := table.schema.pandas_metadata:
        for column in pandas["columns"]:
            if (name := new.get(column["field_name"])) not in (None, column["field_name"]):
                column |= {"name": name, "field_name": name}
        levels = pandas["index_columns"]
        levels[:] = [new.get(each, each) if isinstance(each, str) else each for each in levels]
        metadata |= {b"pandas": json.dumps(pandas)}
    return table.rename_columns(names).replace_schema_metadata(metadata)
