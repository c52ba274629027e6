"""``bertgan fill``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bertgan import requests
from bertgan.api import model as api
from bertgan.api.reading import Reading, read, read_verbatim
from bertgan.cli import common
from bertgan.cli.flags import flags
from bertgan.cli.reading import Column, Encoding, Format, print_row_counts
from bertgan.domain.filling import Fill
from bertgan.errors import BertganError


@flags(requests.Fill, requests.Load)
def fill(
    text: Annotated[
        str | None,
        Argument(
            metavar="[TEXT]",
            help="A text with gaps: [MASK] for one token, [MASK:3] for three, or [MASK:1-3] to "
            "let the model choose how many.",
        ),
    ] = None,
    file: Annotated[
        Path | None,
        Option("--file", metavar="FILE", help="Fill each text of this file; - for standard input."),
    ] = None,
    model: common.Model = None,
    words: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Fill only with the words of this file, which has one to a line."
        ),
    ] = None,
    as_json: Annotated[
        bool,
        Option(
            "--json",
            help="Print a line of JSON for each fill, which also lists what went into each gap.",
        ),
    ] = False,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    **options: Any,
) -> None:
    """Fill the gaps in a text or a file, and leave the rest as it is."""
    if (text is None) == (file is None):
        raise BertganError('Give a text, as in "It was [MASK] today.", or else --file FILE.')
    found = read_verbatim(file, Reading(column, encoding, format)) if file else None
    texts = found.texts if found else [text or ""]
    listed = read(words, Reading(format="lines")).texts if words else None

    def show(each: Fill) -> None:
        common.say(json.dumps(asdict(each), ensure_ascii=False) if as_json else each.text)

    api.fill(texts, model=model, words=listed, stream=show, progress=True, **options)
    print_row_counts({str(file): found.rows} if found else {})
