"""Recognising a field that describes the very words of its row's text, as entities and tags do.

A variant would make such a field wrong. A label, which fits any wording, is not one.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from bertgan.domain.text.matching import folded

_OFFSET = re.compile(
    r"(^|[\W_]|(?-i:(?=[A-Z])))(start|end|begin|offset|span|indice)s?"
    r"([ _]?(char|pos|position|idx|index|token|offset)s?)?$"
    r"|(char|word|token)[ _]?(pos|position|idx|index)$|\.(from|to|pos|position)$",
    re.IGNORECASE,
)
# As in "14:19", or in "14:19:city,24:29:date". A time of day is known by its field's name.
_SPAN = re.compile(r"(\d+)[-:, ]+(\d+)(?=$|[:, ])")
_SPANS = re.compile("span|offset|slots|entit", re.IGNORECASE)
_LABEL = re.compile("label|intent|categor|class|topic|sentiment|emotion", re.IGNORECASE)
_TAGS = re.compile(r"((O|[A-Z]-\S+|[A-Z]{2,5}\$?|[\d.,])( |$)){3,}")


def annotation(rows: Iterable[tuple[str, Iterable[tuple[str, Any]]]]) -> str | None:
    """Given each text and its other fields, what one of the fields does to the text, if any.

    It must do so with nine in ten of its values, since a label may be in a text by chance.

    >>> annotation([("fly to Leeds", [("entities", [[7, 12, "CITY"]])])])
    "'entities' points into the text"
    """
    seen, held = Counter[str](), Counter[str]()
    for text, fields in rows:
        words = _words(text)
        for name, value in fields:
            for relation, holds in _relations(name, _unpacked(value), text, words):
                seen[relation] += 1
                held[relation] += holds
    return next((each for each in seen if held[each] >= 0.9 * seen[each]), None)


def quotations(text: str, values: Iterable[Any]) -> Iterator[str]:
    """The parts of the text that the values quote, however deep they lie.

    >>> list(quotations("fly to Leeds", ["travel", {"city": ["Leeds"]}, "Fly to Leeds!"]))
    ['Leeds']
    >>> list(quotations("a pub in the city centre", ["kind[pub], area[city centre]"]))
    ['pub', 'city centre']
    """
    words = _words(text)
    for value in map(_unpacked, values):
        if isinstance(value, dict | list | tuple):
            yield from quotations(text, value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and words not in _words(value):
            parts = re.split(r"[][(){}|;:=]", value)
            yield from (part for part in parts if _words(part) in words)


def _relations(name: str, value: Any, text: str, words: str) -> Iterator[tuple[str, bool]]:
    """Each way in which a value of its type could depend on the text, and whether it does."""
    match value:
        case dict():
            for key, each in value.items():
                yield from _relations(f"{name}.{key}", each, text, words)
        case int() if _OFFSET.search(name) and not isinstance(value, bool) and value >= 0:
            yield f"{name!r} points into the text", value <= len(text)
        case str() if _SPANS.search(name) and (span := _SPAN.match(value)):
            yield f"{name!r} points into the text", float(span[1]) < float(span[2]) <= len(text)
        case str() if any(map(str.isalpha, value)) and (quoted := _words(value)) != words:
            if not _LABEL.search(name):
                yield f"{name!r} quotes the text", quoted in words
            if "[" in value or "</" in value:  # as in "wake me at [time: six]"
                rest = iter(quoted.split())
                yield f"{name!r} marks up the text", all(word in rest for word in words.split())
        case [int(start), int(end), str(), *_] | [str(), int(start), int(end), *_]:
            yield f"{name!r} points into the text", 0 <= start <= end <= len(text)
        case [[int(start), int(end)], *_]:
            yield f"{name!r} points into the text", 0 <= start < end <= len(text)
        case [_, *_]:
            fits = len(text.split()) <= len(value) <= len(re.findall(r"\w+|\S", text))
            if len(value) > 2 or not fits:  # two labels may well go with two words
                yield f"{name!r} has an entry for each word of the text", fits
            for each in value:
                yield from _relations(name, each, text, words)


def _unpacked(value: Any) -> Any:
    """The number, list or object that a cell holds as a string, or else the value as it is."""
    if not isinstance(value, str):
        return value
    if _TAGS.fullmatch(cell := value.strip()):
        return cell.split()
    if cell.startswith(("[", "{", "(")) or cell.isdigit():
        for load in json.loads, ast.literal_eval:  # pandas saves lists as Python spells them
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return load(cell)
    return value


def _words(text: str) -> str:
    """The words between spaces. Scripts other than Latin may lack spaces, and go by letters."""
    words = re.findall(r"[a-z0-9]+|\w", folded(text))
    return f" {' '.join(words)} "
