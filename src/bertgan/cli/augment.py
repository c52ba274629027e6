"""``bertgan augment``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.tables import STDOUT, read_table, writing
from bertgan.adapters.progress import shown
from bertgan.cli import common
from bertgan.cli.reading import Column, Encoding, Format, account
from bertgan.domain.display import visible
from bertgan.services.augment import shortfall, variant_lists
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def augment(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Text, CSV, TSV or JSON; - for standard input.")
    ],
    out: Annotated[
        Path,
        Option(
            metavar="FILE", help="Where to write, in the input's format; - for standard output."
        ),
    ] = STDOUT,
    count: Annotated[
        int, Option("-n", "--count", metavar="N", min=1, help="How many variants to make of a row.")
    ] = 1,
    share: Annotated[
        float, Option(metavar="X", help="The share of a text's words to replace, and at least one.")
    ] = 0.15,
    keep: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A word or phrase that is never replaced. Repeatable."),
    ] = None,
    change: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Let names, numbers or negations be replaced too. Repeatable."),
    ] = None,
    check: Annotated[
        str | None,
        Option(
            metavar="CLASSIFIER",
            help="Keep only variants that this Hugging Face classifier labels as it does their "
            "source, and about as surely.",
        ),
    ] = None,
    model: common.Model = None,
    top_k: Annotated[
        int, Option(metavar="K", min=1, help="Draw each new word from this many of the likeliest.")
    ] = 20,
    temperature: common.Temperature = 1.0,
    batch_size: common.BatchSize = None,
    seed: common.Seed = None,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    backend: common.Backend = None,
    device: common.Device = None,
    precision: common.Precision = None,
) -> None:
    """Write variants of each row of a file, with a few words replaced and every column kept.

    Names, numbers, negations, links, placeholders, markup and emoji stay as they are. The
    original rows are not written.
    """
    table, found = read_table(file, Reading(column, encoding, format)), list[int]()
    config = configured(model=model, backend=backend, device=device, precision=precision)
    left = "The output is incomplete." if out == STDOUT else f"Nothing was written to {out}."
    with common.stoppable(left), writing(table, out) as write, shown() as progress:
        lists = variant_lists(
            LoadedModel(config),
            progress,
            table.texts,
            count=count,
            share=share,
            keep=keep or (),
            change=change or (),
            check=check,
            usable=table.can_hold,
            top_k=top_k,
            temperature=temperature,
            batch_size=batch_size,
            seed=seed,
        )
        for row, variants in enumerate(lists):
            found.append(len(variants))
            for variant in variants:
                write(row, variant)
    account({str(file): table.rows})
    common.warn(shortfall(count, found, list(map(table.place, range(len(found))))))
    if table.escaped:
        print(f"Cells that got a ' so as not to run as formulas: {table.escaped}.", file=sys.stderr)
    if out != STDOUT:
        print(visible(f"Wrote {sum(found)} variants to {out}"), file=sys.stderr)
