"""The rows of a data frame, and a frame of the same kind in which their texts are replaced."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from bertgan.adapters.files.rows import Contents, Reading, Row, as_text
from bertgan.errors import BertganError


class Frame:
    """A pandas or Polars frame, or an Arrow table. A row's source is its position."""

    def __init__(self, native: Any, name: str, reading: Reading) -> None:
        self._name, self._reading, self._index = name, reading, list[str]()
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
        own = [place for place, each in enumerate(names) if each not in self._index]
        if not places and (len(own) != 1 or reading.column):
            raise BertganError(reading.lacking(name, names))
        if len(places) > 1:
            raise BertganError(f"{name} has two columns {names[places[0]]!r}. Rename one.")
        #: The text's column, from 0.
        self.place = (places or own)[0]
        self._frame, self._column = frame, frame.columns[self.place]

    def contents(self, first: int) -> Contents:
        """Messages count the rows from ``first``."""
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
        """Those rows, with these texts. In pandas, each keeps its label in the index."""
        if self._frame.implementation.is_pyarrow():
            from bertgan.adapters.files import arrow

            return arrow.with_texts(arrow.taken(self._frame.to_native(), rows), self.place, texts)
        frame = self._frame[np.array(rows, int)]
        column = frame.get_column(self._column)
        if rows:
            # A column of categories has no room for new texts.
            column = column if column.dtype == nw.String else column.cast(nw.String)
            column = column.scatter(list(range(len(rows))), list(texts))
        return frame.with_columns(column).to_native()

    def _others(self, row: int) -> list[tuple[str, Any]]:
        return [(name, values[row]) for name, values in self._fields.items()]

    @cached_property
    def _fields(self) -> dict[str, list[Any]]:
        """The other columns, except dates and times, some of which Python's types cannot hold."""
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
    return [None if missing else _plain(value) for value, missing in cells]


def _plain(value: Any) -> Any:
    """With lists in place of the arrays in which pandas keeps them."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return list(map(_plain, value.tolist())) if value.dtype == object else value.tolist()
    return value
