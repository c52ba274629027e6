"""Options and output that the commands share."""

import signal
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from bertgan.cli.reading import account
from bertgan.config import PRESETS
from bertgan.domain.display import visible
from bertgan.errors import BertganError
from bertgan.experiment import Experiment
from bertgan.storage.rows import Reading
from bertgan.storage.texts import STDIN, read

Preset = Annotated[
    str, Argument(metavar="[PRESET|FILE.toml]", help=f"{', '.join(PRESETS)}, or a file.")
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Corpora = Annotated[
    list[str] | None,
    Option("--corpus", metavar="[NAME=]FILE", help="Text to train on; - for stdin. Repeatable."),
]
Column = Annotated[str | None, Option(metavar="NAME", help="The text column of --corpus.")]
Model = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="A masked model. Default: google-bert/bert-base-uncased."),
]
BatchSize = Annotated[
    int | None, Option(metavar="B", min=1, help="Samples at once. Default: by device.")
]
Temperature = Annotated[float, Option(metavar="X", help="Below 1 is more cautious.")]
Precision = Annotated[
    str | None, Option(metavar="NAME", help="float32 or bfloat16. Default: by device.")
]
KeepModels = Annotated[bool, Option(help="Whether a finished trial keeps its trained models.")]
Seed = Annotated[int | None, Option(metavar="N", help="The seed of every random draw.")]
Backend = Annotated[str | None, Option(metavar="NAME", help="torch (the default) or jax.")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda or cuda:N. Default: a GPU if there is one.")
]


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings whose options were used."""
    return {key: value for key, value in settings.items() if value is not None}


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
    source: str,
    changes: Iterable[str] | None,
    corpora: list[str] | None = None,
    column: str | None = None,
    **options: Any,
) -> Experiment:
    """A preset or a file, under ``--set`` and then the other options."""
    load = Experiment.from_file if source.lower().endswith(".toml") else Experiment.from_preset
    settings = assignments(changes or []) | given(options | {"data.column": column})
    if corpora == ["-"]:
        data = load(source, **settings).config.data
        reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        found = read(STDIN, reading)
        account({"standard input": found.rows})
        settings |= {"data.texts": found.texts, "data.sentences": False}
    elif corpora:
        settings |= {"data.corpora": corpora, "data.texts": []}
    return load(source, **settings)


def seed_list(text: str) -> list[int]:
    """Seeds with commas or spaces between them.

    >>> seed_list("9, 1990 99,")
    [9, 1990, 99]
    """
    try:
        return [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise BertganError(f"--seeds takes numbers, as in 9,1990,99, not {text!r}.") from None


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Turn Ctrl-C and SIGTERM into a message, and the shell's usual status for each."""
    received: int = signal.SIGINT

    def interrupt(number: int, frame: object) -> None:
        nonlocal received
        received = number
        raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        print(visible(f"Stopped. The same command goes on from what is in {out}."), file=sys.stderr)
        raise Exit(128 + received) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(visible(f"Warning: {warning}"), file=sys.stderr)
