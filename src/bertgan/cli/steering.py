"""The options that steer ``generate`` and ``fill``."""

from typing import Annotated, Any

from typer import Option


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Steering")


Guide = Annotated[
    str | None,
    _option(
        "CLASSIFIER:LABEL",
        "Steer towards a label of a Hugging Face classifier, which is named or in a folder.",
    ),
]
Discriminator = Annotated[
    str | None,
    _option("DIR", "Prefer the texts that this discriminator, or this run's, takes for real."),
]
Candidates = Annotated[
    int | None,
    _option(
        "N",
        "Draw this many texts for each one that is kept. Default: 8, or 6 if a guide steers the "
        "sampler sweep or gibbs. With those two, 1 still steers, and is fastest.",
    ),
]
Strength = Annotated[
    float | None,
    _option(
        "X",
        "How hard the guide or the discriminator steers. More gives less variety. By default a "
        "guide steers firmly, and a discriminator keeps the best candidate.",
    ),
]
Include = Annotated[
    list[str] | None,
    _option("WORD", "A word or phrase that every text must have. Repeat it for several."),
]
Exclude = Annotated[
    list[str] | None,
    _option("WORD", "A word or phrase that the model must not write. Repeat it for several."),
]
