"""Reading and rewriting JSON Lines and JSON arrays, whose records are objects or strings."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from bertgan.adapters.files.rows import Contents, Dropped, Reading, Row, encodes, line_end
from bertgan.errors import BertganError

_MARK = uuid4().hex


@dataclass(frozen=True, slots=True)
class _Decimal:
    """A number as the file spells it. A float would round it, or make ``1e400`` infinite."""

    spelling: str


def parse(lines: Sequence[str], name: str, reading: Reading) -> Contents:
    """The records of a file: the elements of one array, or else one to a line."""
    records, array = _records(lines, name)
    unit, end = "record" if array else "line", line_end(lines)
    keys = list(dict.fromkeys(key for each in records if isinstance(each, dict) for key in each))
    if not reading.matches(keys) and (len(keys) > 1 or (keys and reading.column)):
        raise BertganError(reading.lacking(name, keys))
    usual = keys[(reading.matches(keys) or [0])[0]] if keys else "text"

    def key_in(record: dict[str, Any]) -> str:
        return next((list(record)[place] for place in reading.matches(list(record))), usual)

    def row(place: int, record: Any) -> Row:
        text = record.get(key_in(record), Dropped.MISSING) if isinstance(record, dict) else record
        if not isinstance(text, str | Dropped | None):
            raise BertganError(
                f"{name}, {unit} {place}, has {_dumped(text):.40} in place of a text. Give each "
                "text a string or an object of its own, in one array or one to a line, or name a "
                f"key that holds strings with {reading.option('column')}."
            )
        # Half of an escaped pair, as a tweet cut short may end, cannot be written or tokenised.
        if isinstance(text, str) and not encodes(text, "utf-8"):
            raise BertganError(
                f"{name}, {unit} {place}, has half of a character that is written as two \\u "
                "codes. Delete that half."
            )
        return Row(place, text or "", record)

    def rewrite(record: Any, text: str) -> str:
        new = record | {key_in(record): text} if isinstance(record, dict) else text
        written = _dumped(new, escape=not encodes(_dumped(new), reading.encoding))
        return end + written if array else written + end

    def others(record: Any) -> list[tuple[str, Any]]:
        fields = record.items() if isinstance(record, dict) else ()
        text = fields and key_in(record)
        return [(key, value) for key, value in fields if key != text]

    rows = (row(place, record) for place, record in enumerate(records, 1))
    column = usual if keys else ""
    if array:
        return Contents(
            "json", rows, rewrite, others, "[", ",", f"{end}]{end}", unit, column=column
        )
    return Contents("jsonl", rows, rewrite, others, column=column)


def is_json(lines: Sequence[str]) -> bool:
    """Whether the first line is a JSON object, or the whole file an object or array."""
    first = next(filter(str.strip, lines)).lstrip()
    try:
        whole = first.startswith("{") and first.rstrip().endswith("}")
        return first[0] in "{[" and bool(_records([first] if whole else lines, "")[0])
    except BertganError:
        return False


def _records(lines: Sequence[str], name: str) -> tuple[list[Any], bool]:
    """The records, with ``None`` for a blank line, and whether they are those of one array."""
    records: list[Any] = []
    decode = json.JSONDecoder(parse_float=_Decimal).decode
    try:
        try:
            whole = decode("".join(lines))
            return (whole, True) if isinstance(whole, list) else ([whole], False)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        for line in lines:
            records.append(decode(line.rstrip()) if line.strip() else None)
    except (ValueError, RecursionError) as error:
        opening = getattr(error, "doc", "").strip() in ("{", "[")  # of one of several, indented
        problem = (
            "only begins a record" if opening else f"is not JSON ({getattr(error, 'msg', error)})"
        )
        raise BertganError(
            f"{name}, line {len(records) + getattr(error, 'lineno', 1)}, {problem}. Write one "
            "array of objects or strings, or else one whole object to a line."
        ) from None
    return records, False


def _dumped(value: Any, escape: bool = False) -> str:
    # json writes only its own types, so a number goes in as a marked string, and loses its quotes.
    marked = json.dumps(value, ensure_ascii=escape, default=lambda number: _MARK + number.spelling)
    return re.sub(f'"{_MARK}(.*?)"', r"\1", marked)
