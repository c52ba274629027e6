"""The labels of a table's rows."""

from typing import Any

from bertgan.adapters.files.rows import Reading, as_text, folded
from bertgan.adapters.files.tables import Table
from bertgan.errors import BertganError, python_or_cli


def read_labels(table: Table, name: str, column: str) -> list[str]:
    """Return each row's label, or ``""`` if it has none.

    Labels that differ only in case or spacing all get the first one's spelling. If ``column`` is
    empty, the labels are in the column ``label``, or else in the only column beside the text.
    """
    option = python_or_cli("the argument label_column", "--label-column")
    rows = [table.contents.others(row.source) for row in table.data]
    names = list(dict.fromkeys(key for fields in rows for key, _ in fields if key.strip()))
    places = Reading(column or "label").matches(names)
    data_columns = [each for each in names if each not in table.contents.index]
    if not (places or (len(data_columns) == 1 and not column)):
        listed = ", ".join(f"{each!r:.30}" for each in names[:12])
        beside = f"Beside the text it has {listed}. Name one with {option}."
        raise BertganError(
            f"{name} has no column of labels called {column or 'label'!r}. "
            + (beside if names else "Give a table with a column of texts and one of labels.")
        )
    column = names[places[0]] if places else data_columns[0]
    if [key for key, _ in rows[0]].count(column) > 1:
        raise BertganError(f"{name} has two columns {column!r}. Rename one.")
    spellings: dict[str, str] = {}
    labels = []
    for row, fields in enumerate(rows):
        label = _label_text(dict(fields).get(column), f"{name}, {table.place(row)},")
        labels.append(spellings.setdefault(folded(label), label) if table.texts[row] else "")
    return labels


def _label_text(cell: Any, place: str) -> str:
    if isinstance(cell, list | tuple | dict):
        raise BertganError(f"{place} has {cell!r:.40} in place of a label. Give each row one.")
    # pandas turns a column of integers into floats if one is missing.
    label = "" if as_text(cell) is None else str(cell).strip()
    return label.removesuffix(".0") if label.removesuffix(".0").lstrip("-").isdigit() else label
