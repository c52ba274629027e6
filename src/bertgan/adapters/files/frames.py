"""Reading the rows of a data frame, and building a frame of the same kind with new texts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from bertgan.adapters.files.rows import Contents, Reading, Row, as_text
from bertgan.errors import BertganError


class Frame:
    """A pandas or Polars frame, or an Arrow table. Each ``Row.source`` is a row's position."""

    def __init__(self, native: Any, name: str, reading: Reading) -> None:
        self._name = name
        self._reading = reading
        self._index: list[str] = []
        if nw.dependencies.is_pyarrow_table(native):
            from bertgan.adapters.files import arrow  # pyarrow is an extra

            native = arrow.with_index(native)
            self._index = arrow.index_columns(native)
        try:
            frame = nw.from_native(native, pass_through=True)
        except nw.exceptions.DuplicateError:
            raise BertganError(f"{name} has two columns of the same name. Rename one.") from None
        if not isinstance(frame, nw.DataFrame):
            raise BertganError(
                f"{name} is a {type(native).__name__}. Give a pandas or Polars DataFrame, such as "
                "collect() or to_pandas() returns."
            )
        names = list(map(str, frame.columns))  # pandas allows numbers
        places = reading.matches(names)
        data_columns = [place for place, each in enumerate(names) if each not in self._index]
        if not places and (len(data_columns) != 1 or reading.column):
            raise BertganError(reading.lacking(name, names))
        if len(places) > 1:
            raise BertganError(f"{name} has two columns {names[places[0]]!r}. Rename one.")
        #: The 0-based index of the text column.
        self.place = (places or data_columns)[0]
        self._frame = frame
        self._column = frame.columns[self.place]

    def contents(self, first: int) -> Contents:
        """Return the frame's rows. Error messages number them starting from ``first``."""
        rows = []
        for row, text in enumerate(_values(self._frame.get_column(self._column))):
            text = as_text(text) if self._reading.numbers else text
            if not isinstance(text, str | None):
                raise BertganError(
                    f"{self._name}, row {first + row}, has {text!r:.40} in place of a text. Name "
                    f"a column of strings with {self._reading.option('column')}."
                )
            rows.append(Row(first + row, text or "", row))
        return Contents(
            "frame",
            rows,
            lambda _, text: text,
            self._others,
            unit="row",
            column=str(self._column),
            place=self.place,
            index=self._index,
        )

    def rewritten(self, rows: Sequence[int], texts: Sequence[str]) -> Any:
        """Return a frame of the given rows with their texts replaced. A pandas index is kept."""
        if self._frame.implementation.is_pyarrow():
            from bertgan.adapters.files import arrow

            return arrow.with_texts(
                arrow.take_rows(self._frame.to_native(), rows), self.place, texts
            )
        frame = self._frame[np.array(rows, int)]
        column = frame.get_column(self._column)
        if rows:
            # A categorical column cannot hold new values.
            column = column if column.dtype == nw.String else column.cast(nw.String)
            column = column.scatter(list(range(len(rows))), list(texts))
        return frame.with_columns(column).to_native()

    def _others(self, row: int) -> list[tuple[str, Any]]:
        return [(name, values[row]) for name, values in self._fields.items()]

    @cached_property
    def _fields(self) -> dict[str, list[Any]]:
        """The values of the other columns. Dates are left out, as some overflow Python's types."""
        fields = {}
        for column in self._frame.iter_columns():
            if column.name != self._column and not column.dtype.is_temporal():
                with suppress(OverflowError, ValueError):  # a list or a struct has such a date
                    fields[str(column.name)] = _values(column)
        return fields


def _values(column: nw.Series[Any]) -> list[Any]:
    values = column.to_list()
    if column.dtype == nw.Float32:  # 0.1 would otherwise read 0.10000000149011612
        values = [float(str(np.float32(v))) if isinstance(v, float) else v for v in values]
    cells = zip(values, column.is_null().to_list(), strict=True)
    return [None if missing else _to_python(value) for value, missing in cells]


def _to_python(value: Any) -> Any:
    """Convert NumPy arrays and scalars, in which pandas stores lists, to Python values."""
    if isinstance(value, dict):
        return {key: _to_python(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return list(map(_to_python, value.tolist())) if value.dtype == object else value.tolist()
    return value
