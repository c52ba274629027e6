"""Options that the commands which run trials share."""

import tomllib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bertgan.api.experiment import PRESETS, Experiment
from bertgan.api.reading import Reading, read
from bertgan.cli.common import given, numbers, stoppable
from bertgan.cli.reading import account
from bertgan.errors import BertganError

Preset = Annotated[
    str | None,
    Argument(
        metavar="[PRESET|FILE.toml]",
        help=f"The settings to start from: a preset ({', '.join(PRESETS)}) or a TOML file. "
        "Default: quick or, with --from, that run's.",
    ),
]
Changes = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting, as in sampling.count=8. Repeat it to change several.",
    ),
]
Corpora = Annotated[
    list[str] | None,
    Option(
        "--corpus",
        metavar="[NAME=]FILE",
        help="A file of text to train on, or - for standard input. Repeat it for several files.",
    ),
]
Test = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Real text to score the samples against, which is never trained on.",
    ),
]
StartFrom = Annotated[
    str | None,
    Option(
        "--from",
        metavar="RUN",
        help="Go on training the models of this finished run. Its corpus and settings are kept, "
        "except those that you name.",
    ),
]
Column = Annotated[
    str | None, Option(metavar="NAME", help="Which column of a --corpus table holds the text.")
]
KeepModels = Annotated[
    bool,
    Option(help="Keep the trained models when a trial ends, or delete them to save disk space."),
]


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Settings from ``KEY=VALUE``. A value is TOML, or else a bare string.

    >>> assignments(["sampling.count=8", "model=runs/first/generator"])
    {'sampling.count': 8, 'model': 'runs/first/generator'}
    """
    settings = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise BertganError(f"--set takes KEY=VALUE, as in sampling.count=8, not {text!r}.")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
        except RecursionError:
            raise BertganError(f"The value of {key} is nested too deeply. Flatten it.") from None
    return settings


def experiment(
    source: str | None,
    changes: Iterable[str] | None,
    corpora: list[str] | None = None,
    column: str | None = None,
    test: str | None = None,
    start_from: str | None = None,
    out: Path | None = None,
    **options: Any,
) -> Experiment:
    """A preset's or a file's settings, changed by ``--set`` and then by the other options."""
    if start_from and options.get("model"):
        raise BertganError("Give --model or --from, not both: --from names the model too.")
    if options.get("model"):
        start_from = ""  # which a file of settings may have set
    options |= {"data.column": column, "data.test": test, "training.start_from": start_from}
    settings = assignments(changes or []) | given(options)
    load = partial(Experiment.from_source, source, out)
    if corpora == ["-"]:
        data = load(**settings).config.data
        reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        found = read(Path("-"), reading)
        account({"standard input": found.rows})
        settings |= {"data.texts": found.texts, "data.sentences": False}
    elif corpora:
        settings |= {"data.corpora": corpora, "data.texts": []}
    return load(**settings)


def seed_list(text: str) -> list[int]:
    return numbers("--seeds", text, "9,1990,99")


def resumable(out: Path) -> AbstractContextManager[None]:
    return stoppable(f"Run the same command to go on from what is saved in {out}.")
