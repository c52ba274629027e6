"""``bertgan score``."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

from bertgan.api.reading import Reading, load_corpora, read_pairs
from bertgan.api.scoring import compare, score_answers, score_each, write_scores
from bertgan.cli.common import warn
from bertgan.cli.flags import flags
from bertgan.cli.reading import (
    Column,
    Encoding,
    Format,
    Sentences,
    by_name,
    print_row_counts,
    read_files,
)
from bertgan.cli.tables import score_table
from bertgan.domain.display import escape_controls, escape_formula
from bertgan.errors import BertganError
from bertgan.ports.metric import Evaluation
from bertgan.requests import Compare

# The table that bertgan answer writes keeps its input's references beside the answers.
_SAME_COLUMN = (
    "The column {!r} is the same in both files. If it holds the references, name it with "
    "--ref-column in place of --column."
)


@flags(Compare)
def score(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="The samples to score: text, CSV, TSV, JSON or Parquet; - for standard input.",
        ),
    ],
    references: Annotated[
        list[str] | None,
        Option(
            "--ref",
            metavar="[NAME=]FILE",
            help="Real text to compare the samples with: a file, or the built-in corpus wiki103, "
            "tbc, coco, coco-test or starter. Can be repeated.",
        ),
    ] = None,
    training: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="The model's training text, to measure how much the samples copy it. It is read "
            "with the --ref options.",
        ),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, with the settings that each score depends on.")
    ] = False,
    each: Annotated[
        bool,
        Option(
            "--each",
            help="Score each text on its own, by --judge and --discriminator, and print a line "
            "for each. The judge may then be a masked model, which gives a pseudo-perplexity.",
        ),
    ] = False,
    discriminator: Annotated[
        str | None,
        Option(
            metavar="DIR",
            help="With --each: give the probability that a text is real, by this discriminator.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also write tables (CSV, Markdown and LaTeX) and a chart of quality against "
            "diversity in this folder.",
        ),
    ] = None,
    prompt_column: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Score answers by sacreBLEU's BLEU and chrF, each against the references that "
            "have the same prompt in this column.",
        ),
    ] = "",
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    sentences: Sentences = False,
    ref_column: Annotated[
        str | None,
        Option(metavar="NAME", help="The references' text column. Default: the same as --column."),
    ] = None,
    ref_encoding: Annotated[
        str, Option(metavar="NAME", help="The references' encoding.")
    ] = "utf-8",
    ref_format: Annotated[
        str, Option(metavar="NAME", help="The references' format, as for --format.")
    ] = "auto",
    ref_sentences: Annotated[
        bool, Option("--ref-sentences", help="Split the references into sentences.")
    ] = False,
    **options: Any,
) -> None:
    """Score samples for quality and diversity, or several files side by side."""
    request = Compare.of(options)
    if discriminator and not each:
        raise BertganError("A discriminator scores texts one by one. Add --each.")
    if each and (len(files) > 1 or references or training or out or request.embedder != "none"):
        raise BertganError(
            "--each scores the texts of one file, and takes no --ref, --training, --embedder or "
            "--out."
        )
    one_column = bool(column) and ref_column is None
    ref_column = column if ref_column is None else ref_column
    reading = Reading(ref_column, ref_encoding, ref_format, ref_sentences, "--ref-")
    if prompt_column:
        others = each, training, out, sentences, ref_sentences, request.given().keys() - {"cased"}
        if any(others) or not references:
            raise BertganError(
                "--prompt-column needs --ref, and takes only --cased, --json and the options that "
                "say how to read the files."
            )
        corpora = load_corpora(references, reading, prompt_column)
        tables = {
            name: read_pairs(
                file, Reading(column, encoding, format), prompt_column, empty_answers=True
            )
            for name, file in by_name(files).items()
        }
        real = {pair[:2] for corpus in corpora.values() for pair in corpus.pairs}
        if one_column and any(real >= {pair[:2] for pair in each} for each, _ in tables.values()):
            warn([_SAME_COLUMN.format(column)])
        return _print_answers(tables, corpora, request.given().get("cased"), as_json)
    sets = read_files(files, Reading(column, encoding, format, sentences))
    if each:
        [(name, file)] = sets.items()
        options = request.model_dump(include={"judge", "backend", "device"})
        options |= {
            "discriminator": discriminator,
            "cased": request.cased or request.tokens != "space",
        }
        _print_each(file.texts, score_each(file.texts, progress=True, **options), as_json)
        return print_row_counts({name: file.rows})
    corpora = load_corpora(references or [], reading)
    trained_on = load_corpora(training or [], reading)
    found = compare(
        {name: each.texts for name, each in sets.items()},
        {name: corpus.sentences for name, corpus in corpora.items()},
        training=[text for each in trained_on.values() for text in each.sentences] or None,
        progress=True,
        **options,
    )
    scored = max(each.count for each in found.values())
    _print_scores(found, as_json)
    print_row_counts({name: each.rows for name, each in sets.items()})
    if scored < max(len(each.texts) for each in sets.values()):
        print(f"Scored the first {scored} of each file, as the smallest has.", file=sys.stderr)
    print_row_counts({name: corpus.rows for name, corpus in (corpora | trained_on).items()})
    _warn(found)
    # Files are written last, so that a folder that cannot be written loses no score.
    if out:
        read = (corpus.path for corpus in (*corpora.values(), *trained_on.values()))
        write_scores(found, out, inputs=[*files, *filter(None, read)])


def _print_answers(
    tables: Mapping[str, Any], corpora: Mapping[str, Any], cased: bool | None, as_json: bool
) -> None:
    found = {
        name: score_answers(pairs, corpora, cased=cased) for name, (pairs, _) in tables.items()
    }
    _print_scores(found, as_json)
    print_row_counts({name: rows for name, (_, rows) in tables.items()})
    print_row_counts({name: corpus.rows for name, corpus in corpora.items()})
    _warn(found)


def _print_scores(found: Mapping[str, Evaluation], as_json: bool) -> None:
    if as_json:
        objects = {name: asdict(evaluation) for name, evaluation in found.items()}
        print(json.dumps(objects if len(found) > 1 else objects.popitem()[1], indent=2))
    else:
        Console().print(score_table(found))


def _warn(found: Mapping[str, Evaluation]) -> None:
    warn(
        dict.fromkeys(
            text if all(text in each.warnings for each in found.values()) else f"{name}: {text}"
            for name, evaluation in found.items()
            for text in evaluation.warnings
        )
    )


def _print_each(texts: list[str], rows: list[dict[str, float | None]], as_json: bool) -> None:
    if not as_json:
        print(f"Columns: {', '.join(rows[0])}, text", file=sys.stderr)
    for text, figures in zip(texts, rows, strict=True):
        if as_json:
            print(escape_controls(json.dumps({"text": text, **figures}, ensure_ascii=False)))
        else:
            cells = ("" if value is None else f"{value:.4f}" for value in figures.values())
            print(*cells, escape_controls(escape_formula(text)), sep="\t")
