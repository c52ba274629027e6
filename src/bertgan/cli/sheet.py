"""``bertgan sheet``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bertgan.api.reading import Reading
from bertgan.api.scoring import write_sheet
from bertgan.cli.reading import Column, Encoding, Format, Sentences, print_row_counts, read_files
from bertgan.domain.display import escape_controls


def sheet(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="One file of samples for each system.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for sheet.csv and key.csv.")
    ] = Path("rating"),
    count: Annotated[
        int,
        Option(
            "-n", "--count", metavar="N", min=1, help="The most samples to take from each file."
        ),
    ] = 50,
    seed: Annotated[int, Option(metavar="N", help="The seed of the shuffle.")] = 9,
    same_style: Annotated[
        bool,
        Option(
            help="Lower-case all texts and normalise their spacing, so that raters cannot tell "
            "the systems apart by formatting."
        ),
    ] = True,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    sentences: Sentences = False,
) -> None:
    """Write shuffled, unlabelled samples for people to rate, and a separate key."""
    sets = read_files(files, Reading(column, encoding, format, sentences))
    texts = {name: each.texts for name, each in sets.items()}
    rated, key = write_sheet(texts, out, count, seed=seed, same_style=same_style)
    print_row_counts({name: each.rows for name, each in sets.items()})
    print(escape_controls(f"Give raters {rated}, and keep {key}"))
