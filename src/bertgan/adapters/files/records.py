"""Reading and rewriting JSON Lines and JSON arrays, whose records are objects or strings."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bertgan.adapters.files.rows import Dropped, Layout, Parsed, Reading, Row, encodes, line_end
from bertgan.errors import BertganError

_DECODE = json.JSONDecoder().raw_decode
_SPACE = " \t\r\n"
_NOT_SPACE = re.compile(f"[^{_SPACE}]")
_LINE_END = re.compile(r"\r\n?|\n")


def parse(lines: Sequence[str], name: str, reading: Reading) -> Parsed:
    """The records of a file: an array if it begins with a bracket, or else one to a line."""
    array, end = next(filter(str.strip, lines)).lstrip().startswith("["), line_end(lines)
    sources, closing = _elements("".join(lines), name) if array else (list(enumerate(lines, 1)), "")
    records = (_record(source, name, line) for line, source in sources)
    keys = list(dict.fromkeys(key for each in records if isinstance(each, dict) for key in each))
    names = [key for key in keys if reading.matches([key])]
    if not names and (len(keys) > 1 or (keys and reading.column)):
        raise BertganError(reading.lacking(name, keys))

    def key_in(record: dict[str, Any]) -> str | None:
        found = [key for key in names or keys if key in record]
        return found[reading.matches(found)[0] if len(found) > 1 else 0] if found else None

    def rows() -> Iterator[Row]:
        for line, source in sources:
            text = _record(source, name, line)
            if isinstance(text, dict):
                text = Dropped.MISSING if (key := key_in(text)) is None else text[key]
            _require_text(text, f"{name}, line {line}", reading)
            yield Row(line, text or "", source if source.strip() else "")

    def rewrite(source: str, text: str) -> str:
        record = json.loads(source)
        key = key_in(record) if isinstance(record, dict) else None
        old = record.get(key) if isinstance(record, dict) else record
        if text != (old or ""):
            key = (names or keys or ["text"])[0] if key is None else key
            source = _replaced(source, key, _quoted(text, reading.encoding))
        return source if array else source.rstrip("\r\n") + end

    return rows(), Layout("json", rewrite, "[", ",", closing) if array else Layout("jsonl", rewrite)


def is_json(lines: Sequence[str]) -> bool:
    """Whether the first line is a JSON object, or the whole file an object or array."""
    first = next(filter(str.strip, lines)).lstrip()
    if not first.startswith(("{", "[")):
        return False
    return (first.startswith("{") and _parses(first)) or _parses("".join(lines))


def _parses(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _record(source: str, name: str, line: int) -> Any:
    try:
        return json.loads(source) if source.strip() else None
    except (ValueError, RecursionError):
        raise BertganError(
            f"{name}, line {line}, is not JSON. Write one whole object to a line, or else one "
            "array of them."
        ) from None


def _require_text(text: object, place: str, reading: Reading) -> None:
    if not isinstance(text, str | Dropped | None):
        raise BertganError(
            f"{place}, has {json.dumps(text):.40} in place of a text. Name a key that holds "
            f"strings with {reading.option('column')}."
        )
    # Half of an escaped pair, as a tweet cut short may end, cannot be written or tokenised.
    if isinstance(text, str) and text != text.encode(errors="ignore").decode():
        raise BertganError(
            f"{place}, has half of a character that is written as two \\u codes. Delete that half."
        )


def _elements(text: str, name: str) -> tuple[list[tuple[int, str]], str]:
    """Each element's line and its source with the space before it, and all that follows the last.

    Elements are decoded one by one, since ``json.loads`` would not say where each is.
    """
    elements: list[tuple[int, str]] = []
    line, counted, stop = 1, 0, text.index("[") + 1
    try:
        while not text.startswith("]", at := _skip(text, stop)):
            if elements and not text.startswith(",", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            after_comma = at + 1 if elements else stop
            start = _skip(text, after_comma)
            line, counted = line + len(_LINE_END.findall(text, counted, start)), start
            _, stop = _DECODE(text, start)
            elements.append((line, text[after_comma:stop]))
        if (extra := _skip(text, at + 1)) < len(text):
            raise json.JSONDecodeError("More follows the array", text, extra)
    except (ValueError, RecursionError) as error:
        raise BertganError(
            f"{name}, line {getattr(error, 'lineno', line)}, is not JSON ({error}). Write one "
            "array of objects or strings, or else one whole object to a line."
        ) from None
    return elements, text[stop:]


def _replaced(source: str, key: str, value: str) -> str:
    """A record with another value for its text. Every other character stays, as in ``1.50``."""
    start, stop = _skip(source, 0), len(source.rstrip(_SPACE))
    if source[start] != "{":
        return source[:start] + value + source[stop:]
    spans, at = {}, start
    while source[at] != "}" and source[at := _skip(source, at + 1)] != "}":
        found, at = _DECODE(source, at)
        begin = _skip(source, _skip(source, at) + 1)
        _, at = _DECODE(source, begin)
        spans[found], at = (begin, at), _skip(source, at)
    if key in spans:
        return source[: spans[key][0]] + value + source[spans[key][1] :]
    return f"{source[:at]}{', ' if spans else ''}{json.dumps(key)}: {value}{source[at:]}"


def _quoted(text: str, encoding: str) -> str:
    """A JSON string, with ``\\u`` codes if the encoding lacks any of its characters."""
    return json.dumps(text, ensure_ascii=not encodes(text, encoding))


def _skip(text: str, at: int) -> int:
    """The place of the next character that is not white space."""
    found = _NOT_SPACE.search(text, at)
    return found.start() if found else len(text)
