"""Reading a file of prompts, blank rows included, so that the answers line up with its rows."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from bertgan.adapters.files.pairs import cell_text
from bertgan.adapters.files.rows import Contents, Reading, folded
from bertgan.adapters.files.texts import count_rows, name_of, parse
from bertgan.domain.display import from_line


@dataclass(frozen=True)
class PromptTable:
    """Prompts exactly as they were given, and the file that they are from, if any."""

    #: The prompts. A blank line or row of a file is included, as a blank string.
    prompts: list[str]
    #: Each prompt's location for error messages, such as ``prompts.csv, line 3,``.
    places: list[str] = field(default_factory=list)
    contents: Contents | None = None
    #: Each prompt's ``Row.source``, or ``None`` for a blank row.
    sources: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class _PromptFileReading(Reading):
    #: The name that the prompts' column had in training.
    trained: str = ""
    numbers: ClassVar[bool] = True

    def may_be_a_header(self, line: str) -> bool:
        """Require a known column name, since a prompt may be a record with its own separators."""
        names = {"id", "text", "prompt", "question", folded(self.trained)} - {""}
        named = names.intersection(map(folded, re.split(r'[\t|;,"]', line)))
        return bool(self.column or named or line.lstrip().startswith("["))


def read_prompts(path: Path, reading: Reading, trained: str = "") -> PromptTable:
    """Read one prompt per line or row. ``trained`` is the prompt column's name in training."""
    contents, _ = parse(path, _PromptFileReading(**vars(reading), trained=trained))
    rows = list(contents.rows)
    name = name_of(path)
    count_rows([row.text for row in rows], name)  # this refuses a file with no text
    data = [row for row in rows if row.source is not None or row.blank]
    places = [f"{name}, {contents.unit} {row.place}," for row in data]
    texts = [from_line(str(row.text)) if contents.format == "lines" else row.text for row in data]
    prompts = list(map(cell_text, texts, places))
    return PromptTable(prompts, places, contents, [row.source for row in data])
