"""``bertgan augment``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bertgan.api.model import augment_file
from bertgan.api.reading import Reading
from bertgan.cli import common
from bertgan.cli.flags import flags
from bertgan.cli.reading import Column, Encoding, Format, print_row_counts
from bertgan.requests import Augment, Load

_STDOUT = Path("-")


@flags(Augment, Load)
def augment(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="Text, CSV, TSV, JSON or Parquet; - for standard input."),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="FILE", help="Where to write, in the input's format; - for standard output."
        ),
    ] = _STDOUT,
    model: common.Model = None,
    column: Column = "",
    label_column: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The column that holds each row's label. Most variants then begin with their "
            "label's name, which can help a classifier that has few rows. Numbers and codes are "
            "not used.",
        ),
    ] = "",
    test: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Other labelled rows. Report a quick classifier's accuracy on them, trained with "
            "the variants and with as many copies of the rows.",
        ),
    ] = None,
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    **options: Any,
) -> None:
    """Write variants of each row of a file, with a few words changed and every column kept.

    Words are replaced by synonyms where the model finds that they fit, so a row may get fewer
    variants than you ask for, or none. Names, numbers, negations, question words, links,
    placeholders, markup and emoji stay as they are. The original rows are not written.
    """
    reading = Reading(column, encoding, format)
    left = "The output is incomplete." if out == _STDOUT else f"Nothing was written to {out}."
    with common.stoppable(left):
        options |= {"label_column": label_column, "test": test, "model": model}
        written = augment_file(file, out, reading=reading, progress=True, **options)
    print_row_counts({str(file): written.rows})
    if written.escaped:
        common.tell(f"Cells that got a ' so as not to run as formulas: {written.escaped}.")
    if out != _STDOUT:
        common.tell(f"Wrote {written.variants} variants to {out}")
    if written.labelled:
        common.tell("The variants give their labels away, so never validate or test on them.")
    if written.test:
        for line in str(written.test).splitlines():
            (common.tell if out == _STDOUT else print)(line)
