"""``bertgan score``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from bertgan.cli.common import Backend, Device, given, warn
from bertgan.cli.reading import Column, Encoding, Format, Sentences, account, read_files
from bertgan.report.tables import score_table
from bertgan.scoring import compare
from bertgan.storage.corpora import load_corpora
from bertgan.storage.rows import Reading


def score(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Text, CSV, TSV or JSONL; - for stdin.")
    ],
    references: Annotated[
        list[str] | None,
        Option("--ref", metavar="wiki103|tbc|starter|[NAME=]FILE", help="References. Repeatable."),
    ] = None,
    training: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Training text, to score copying. Read and named as --ref."),
    ] = None,
    judge: Annotated[
        str, Option(metavar="MODEL", help="Such as openai-community/gpt2, or fairseq:PATH.")
    ] = "none",
    bleu_order: Annotated[int, Option(metavar="N", help="BLEU's longest n-gram.")] = 4,
    cased: Annotated[bool, Option("--cased", help="Tell upper case from lower.")] = False,
    tokens: Annotated[
        str, Option(metavar="NAME", help="Split at each: space, punctuation or characters.")
    ] = "space",
    equal_counts: Annotated[
        bool, Option("--equal-counts", help="Take as many from each file as the smallest has.")
    ] = False,
    equal_lengths: Annotated[
        bool, Option("--equal-lengths", help="Also cut the samples to the same lengths.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with signatures.")] = False,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    sentences: Sentences = False,
    ref_column: Annotated[
        str | None, Option(metavar="NAME", help="The same for references. Default: --column.")
    ] = None,
    ref_encoding: Annotated[str, Option(metavar="NAME", help="For references.")] = "utf-8",
    ref_format: Annotated[str, Option(metavar="NAME", help="For references.")] = "auto",
    ref_sentences: Annotated[bool, Option("--ref-sentences", help="For references.")] = False,
    backend: Backend = None,
    device: Device = None,
) -> None:
    """Score samples for quality and diversity, or several files side by side."""
    sets = read_files(files, Reading(column, encoding, format, sentences))
    ref_column = column if ref_column is None else ref_column
    reading = Reading(ref_column, ref_encoding, ref_format, ref_sentences, "--ref-")
    corpora = load_corpora(references or [], reading)
    trained_on = load_corpora(training or [], reading)
    found = compare(
        {name: each.texts for name, each in sets.items()},
        {name: corpus.sentences for name, corpus in corpora.items()},
        equal_counts=equal_counts,
        equal_lengths=equal_lengths,
        training=[text for each in trained_on.values() for text in each.sentences] or None,
        judge=judge,
        bleu_order=bleu_order,
        cased=cased,
        tokens=tokens,
        progress=True,
        **given({"backend": backend, "device": device}),
    )
    if as_json:
        objects = {name: asdict(evaluation) for name, evaluation in found.items()}
        print(json.dumps(objects if len(files) > 1 else objects.popitem()[1], indent=2))
    else:
        Console().print(score_table(found))
    account({name: each.rows for name, each in sets.items()})
    account({name: corpus.rows for name, corpus in (corpora | trained_on).items()})
    warn(
        dict.fromkeys(
            text if all(text in each.warnings for each in found.values()) else f"{name}: {text}"
            for name, evaluation in found.items()
            for text in evaluation.warnings
        )
    )
