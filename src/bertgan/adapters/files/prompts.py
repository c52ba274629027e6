"""Reading a file of prompts, so that its answers can line up with it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from bertgan.adapters.files.pairs import text_of
from bertgan.adapters.files.rows import Contents, Reading, folded
from bertgan.adapters.files.texts import counted, name_of, parse
from bertgan.domain.display import from_line


@dataclass(frozen=True)
class PromptTable:
    """Prompts exactly as they were given, and the file that they are from, if any."""

    #: A file's blank lines and rows are among them.
    prompts: list[str]
    #: What a message calls each.
    places: list[str] = field(default_factory=list)
    contents: Contents | None = None
    #: Each prompt's row, as ``contents`` holds it, or ``None`` for a blank one.
    sources: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class _OfPromptFile(Reading):
    #: The name that the prompts' column had in training.
    trained: str = ""
    numbers: ClassVar[bool] = True

    def may_be_a_header(self, line: str) -> bool:
        """A prompt is often a record with separators of its own, so a header must name a column."""
        names = {"id", "text", "prompt", "question", folded(self.trained)} - {""}
        named = names.intersection(map(folded, re.split(r'[\t|;,"]', line)))
        return bool(self.column or named or line.lstrip().startswith("["))


def read_prompts(path: Path, reading: Reading, trained: str = "") -> PromptTable:
    """A prompt for each line or row. ``trained`` is the name of the prompts' column in training."""
    contents, _ = parse(path, _OfPromptFile(**vars(reading), trained=trained))
    rows, name = list(contents.rows), name_of(path)
    counted([row.text for row in rows], name)  # refuses a file with no text
    data = [row for row in rows if row.source is not None or row.blank]
    places = [f"{name}, {contents.unit} {row.place}," for row in data]
    texts = [from_line(str(row.text)) if contents.format == "lines" else row.text for row in data]
    prompts = list(map(text_of, texts, places))
    return PromptTable(prompts, places, contents, [row.source for row in data])
