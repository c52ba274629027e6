"""Reading and rewriting JSON Lines and JSON arrays, whose records are objects or strings."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any
from uuid import uuid4

from bertgan.adapters.files.rows import (
    Contents,
    Dropped,
    JsonNumber,
    Reading,
    Row,
    as_text,
    can_encode,
    line_end,
)
from bertgan.errors import BertganError

_NUMBER_MARKER = uuid4().hex


def parse(lines: Sequence[str], name: str, reading: Reading) -> Contents:
    """Parse a JSON array, an object of objects, or JSON Lines."""
    records, array = _records(lines, name)
    index: list[str] = []
    if not array and len(records) == 1 and _is_object_of_objects(whole := records[0]):
        if len(json.loads("".join(lines), object_pairs_hook=list)) > len(whole):
            raise BertganError(f"{name} has two records under the same key. Rename one.")
        records, index = _with_ids(whole, reading)
        array = True
    return contents(records, name, reading, array, line_end(lines), index)


def _is_object_of_objects(value: Any) -> bool:
    return isinstance(value, dict) and {type(each) for each in value.values()} == {dict}


def _with_ids(whole: dict[str, Any], reading: Reading) -> tuple[list[Any], list[str]]:
    """Convert an object of objects to records, each with its key in a new ``id`` field.

    Return the records, and a list that holds that field's name.
    """
    if reading.matches(list(whole)):  # pandas writes each column as an object
        ids = dict.fromkeys(key for column in whole.values() for key in column)
        whole = {key: {name: each.get(key) for name, each in whole.items()} for key in ids}
    field = "id"
    while any(field in record for record in whole.values()):
        field = f"_{field}"
    return [{field: key} | record for key, record in whole.items()], [field]


def contents(
    records: Sequence[Any],
    name: str,
    reading: Reading,
    array: bool = True,
    end: str = "\n",
    index: Sequence[str] = (),
) -> Contents:
    """Present records as a table. They are written back as an ``array`` or as JSON Lines."""
    unit = "record" if array else "line"
    keys = list(dict.fromkeys(key for each in records if isinstance(each, dict) for key in each))
    data_keys = [key for key in keys if key not in index]
    if not reading.matches(keys) and (len(data_keys) > 1 or (keys and reading.column)):
        raise BertganError(reading.lacking(name, keys))
    text_key = [*(keys[place] for place in reading.matches(keys)), *data_keys, "text"][0]

    def key_in(record: dict[str, Any]) -> str:
        return next((list(record)[place] for place in reading.matches(list(record))), text_key)

    def row(place: int, record: Any) -> Row:
        text = record.get(key_in(record), Dropped.MISSING) if isinstance(record, dict) else record
        text = as_text(text) if reading.numbers else text
        if not isinstance(text, str | Dropped | None):
            raise BertganError(
                f"{name}, {unit} {place}, has {to_json(text):.40} in place of a text. Give each "
                "text a string or an object of its own, in one array or one to a line, or name a "
                f"key that holds strings with {reading.option('column')}."
            )
        # A lone surrogate, as at the end of a truncated tweet, cannot be written or tokenised.
        if isinstance(text, str) and not can_encode(text, "utf-8"):
            raise BertganError(
                f"{name}, {unit} {place}, has half of a character that is written as two \\u "
                "codes. Delete that half."
            )
        return Row(place, text or "", record, blank=array and record is None)

    def rewrite(record: Any, text: str) -> str:
        new = record | {key_in(record): text} if isinstance(record, dict) else text
        written = to_json(new, escape=not can_encode(to_json(new), reading.encoding))
        return end + written if array else written + end

    def others(record: Any) -> list[tuple[str, Any]]:
        fields = record.items() if isinstance(record, dict) else ()
        text = fields and key_in(record)
        return [(key, value) for key, value in fields if key != text]

    rows = (row(place, record) for place, record in enumerate(records, 1))
    column, place = (text_key, keys.index(text_key)) if text_key in keys else ("", 0)
    found = Contents("jsonl", rows, rewrite, others, unit=unit, column=column, place=place)
    if array:
        closing = f"{end}]{end}"
        return replace(found, format="json", opening="[", between=",", closing=closing, index=index)
    return found


def is_json(lines: Sequence[str]) -> bool:
    """Return whether the first line is a JSON object, or the whole file an object or array."""
    first = next(filter(str.strip, lines)).lstrip()
    try:
        whole = first.startswith("{") and first.rstrip().endswith("}")
        return first[0] in "{[" and bool(_records([first] if whole else lines, "")[0])
    except BertganError:
        return False


def _records(lines: Sequence[str], name: str) -> tuple[list[Any], bool]:
    """Return the records, with ``None`` for a blank line, and whether they came from one array."""
    records: list[Any] = []
    decode = json.JSONDecoder(parse_float=JsonNumber).decode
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
        # A line with only an opening bracket suggests several pretty-printed records.
        opening = getattr(error, "doc", "").strip() in ("{", "[")
        problem = (
            "only begins a record" if opening else f"is not JSON ({getattr(error, 'msg', error)})"
        )
        raise BertganError(
            f"{name}, line {len(records) + getattr(error, 'lineno', 1)}, {problem}. Write one "
            "array of objects or strings, or else one whole object to a line."
        ) from None
    return records, False


def to_json(value: Any, escape: bool = False) -> str:
    """Serialise a value. A number keeps its digits, and a type that JSON lacks becomes a string."""

    # json cannot write a number's exact digits, so the number is written as a marked string, and
    # the marker and the quotes are then removed.
    def marked(other: Any) -> str:
        return _NUMBER_MARKER * isinstance(other, JsonNumber | Decimal) + str(other)

    text = json.dumps(value, ensure_ascii=escape, default=marked)
    return re.sub(f'"{_NUMBER_MARKER}(.*?)"', r"\1", text)


def to_cell(value: Any) -> str:
    """Convert any value to the text of a CSV cell. A list or an object is written as JSON."""
    if isinstance(value, list | tuple | dict):
        return to_json(value)
    return "" if (text := as_text(value)) is None else str(text)
