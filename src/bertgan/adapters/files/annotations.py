"""Detecting fields that depend on the exact wording of a row's text, such as entity spans.

Augmenting the text would make such a field wrong. A class label is not such a field, because it
stays valid when the text is reworded.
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
# This matches a span such as "14:19" or "14:19:city,24:29:date". A time of day looks the same, so
# the field's name must also match _SPANS.
_SPAN = re.compile(r"(\d+)[-:, ]+(\d+)(?=$|[:, ])")
_SPANS = re.compile("span|offset|slots|entit", re.IGNORECASE)
_LABEL = re.compile("label|intent|categor|class|topic|sentiment|emotion", re.IGNORECASE)
_TAGS = re.compile(r"((O|[A-Z]-\S+|[A-Z]{2,5}\$?|[\d.,])( |$)){3,}")


def find_annotation(rows: Iterable[tuple[str, Iterable[tuple[str, Any]]]]) -> str | None:
    """Describe the first field that depends on the text's wording, or return ``None``.

    Each row is a text and the (name, value) pairs of its other fields. A field counts only if at
    least 90% of its values depend on the text, since a label may occur in a text by chance.

    >>> find_annotation([("fly to Leeds", [("entities", [[7, 12, "CITY"]])])])
    "'entities' points into the text"
    """
    seen, held = Counter[str](), Counter[str]()
    for text, fields in rows:
        words = _normalized_words(text)
        for name, value in fields:
            for relation, holds in _dependencies(name, _parse_cell(value), text, words):
                seen[relation] += 1
                held[relation] += holds
    return next((each for each in seen if held[each] >= 0.9 * seen[each]), None)


def quotations(text: str, values: Iterable[Any]) -> Iterator[str]:
    """Yield the parts of the text that occur in the values, including nested lists and objects.

    >>> list(quotations("fly to Leeds", ["travel", {"city": ["Leeds"]}, "Fly to Leeds!"]))
    ['Leeds']
    >>> list(quotations("a pub in the city centre", ["kind[pub], area[city centre]"]))
    ['pub', 'city centre']
    """
    words = _normalized_words(text)
    for value in map(_parse_cell, values):
        if isinstance(value, dict | list | tuple):
            yield from quotations(text, value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and words not in _normalized_words(value):
            parts = re.split(r"[][(){}|;:=]", value)
            yield from (part for part in parts if _normalized_words(part) in words)


def _dependencies(name: str, value: Any, text: str, words: str) -> Iterator[tuple[str, bool]]:
    """Yield (description, whether it holds) for each way the value could depend on the text."""
    match value:
        case dict():
            for key, each in value.items():
                yield from _dependencies(f"{name}.{key}", each, text, words)
        case int() if _OFFSET.search(name) and not isinstance(value, bool) and value >= 0:
            yield f"{name!r} points into the text", value <= len(text)
        case str() if _SPANS.search(name) and (span := _SPAN.match(value)):
            yield f"{name!r} points into the text", float(span[1]) < float(span[2]) <= len(text)
        case str() if (
            any(map(str.isalpha, value)) and (quoted := _normalized_words(value)) != words
        ):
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
                yield from _dependencies(name, each, text, words)


def _parse_cell(value: Any) -> Any:
    """Parse a string that holds a number, a list or an object. Return other values unchanged."""
    if not isinstance(value, str):
        return value
    if _TAGS.fullmatch(cell := value.strip()):
        return cell.split()
    if cell.startswith(("[", "{", "(")) or cell.isdigit():
        for load in json.loads, ast.literal_eval:  # pandas saves lists as Python spells them
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return load(cell)
    return value


def _normalized_words(text: str) -> str:
    """Return the normalised words, separated and surrounded by single spaces.

    Each non-Latin letter counts as a word, because its script may be written without spaces.
    """
    words = re.findall(r"[a-z0-9]+|\w", folded(text))
    return f" {' '.join(words)} "
