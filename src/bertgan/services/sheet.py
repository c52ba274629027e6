"""A blind sheet for people to rate samples on."""

import os
from collections.abc import Mapping
from pathlib import Path

from bertgan.adapters.files.files import write_text
from bertgan.adapters.report.formats import csv_text
from bertgan.config import configure
from bertgan.domain import comparison
from bertgan.domain.display import escape_formula
from bertgan.domain.noise import Stream
from bertgan.domain.text import words
from bertgan.errors import BadOption, BertganError
from bertgan.services.score import Texts, read_sets


def write_sheet(
    sets: Mapping[str, Texts], out: Path, count: int, seed: int, same_style: bool
) -> tuple[Path, Path]:
    """Write shuffled samples for people to rate, and a key that gives each sample's source."""
    if count < 1:
        raise BadOption("count", f"is {count}: it should be at least 1.")
    samples = read_sets(sets)
    paths = (out / "sheet.csv", out / "key.csv")
    if existing := [path for path in paths if os.path.lexists(path)]:
        raise BertganError(f"{existing[0]} exists, and may hold ratings. Choose another folder.")
    count = min(count, *map(len, samples.values()))
    stream = Stream(configure({"seed": seed}).seed).split("sheet")
    sheet, key = [], []
    for number, (name, place) in enumerate(comparison.shuffled(samples, count, stream), 1):
        text = samples[name][place]
        text = words.written(words.spaced(text.lower())) if same_style else text
        sheet.append({"id": number, "text": escape_formula(text), "rating": ""})
        key.append({"id": number, "source": escape_formula(str(name)), "sample": place + 1})
    for path, rows in zip(paths, (sheet, key), strict=True):
        write_text(path, "\ufeff" + csv_text(rows))  # Excel needs the BOM to read UTF-8
    return paths
