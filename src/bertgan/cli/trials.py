"""Options that the commands which run trials share."""

import inspect
import tomllib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bertgan.api.experiment import PRESETS, Experiment
from bertgan.api.reading import Reading, read, read_pairs
from bertgan.cli.common import Model, stoppable
from bertgan.cli.flags import Command, flags
from bertgan.cli.reading import account
from bertgan.errors import BertganError
from bertgan.requests import Where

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
PromptColumn = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Train the model to answer prompts: this column holds them, and --column the answers.",
    ),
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
    source: Preset = None,
    changes: Changes = None,
    corpora: Corpora = None,
    column: Column = None,
    prompt_column: PromptColumn = None,
    test: Test = None,
    model: Model = None,
    start_from: StartFrom = None,
    **options: Any,
) -> Experiment:
    """A preset's or a file's settings, changed by ``--set`` and then by the other options."""
    if start_from and model:
        raise BertganError("Give --model or --from, not both: --from names the model too.")
    load = partial(Experiment.from_source, source, options.pop("out", None))
    options |= {"model": model, "data.column": column, "data.test": test}
    options["data.prompt_column"] = prompt_column
    options["training.start_from"] = "" if model else start_from  # which a file may have set
    settings = assignments(changes or []) | {k: v for k, v in options.items() if v is not None}
    if corpora == ["-"]:
        data = load(**settings).config.data
        reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        if data.prompt_column:
            pairs, rows = read_pairs(Path("-"), reading, data.prompt_column)
            settings["data.texts"] = [pair[:2] for pair in pairs]
        else:
            found = read(Path("-"), reading)
            rows = found.rows
            settings |= {"data.texts": found.texts, "data.sentences": False}
        account({"standard input": rows})
    elif corpora:
        settings |= {"data.corpora": corpora, "data.texts": []}
    return load(**settings)


def of_an_experiment(command: Command) -> Command:
    """Adds the options of :func:`experiment`, which the command gets as its ``**options``."""
    (source, *shared, _), own = (
        inspect.signature(each).parameters.values() for each in (experiment, command)
    )
    parameters = [source, *list(own)[:-1], *shared, list(own)[-1]]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return flags(Where)(command)


def seed_list(text: str) -> list[int]:
    """Whole numbers, with commas or spaces between them.

    >>> seed_list("9, 1990 99,")
    [9, 1990, 99]
    """
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise BertganError(f"--seeds takes numbers, as in 9,1990,99, not {text!r}.") from None


def resumable(out: Path) -> AbstractContextManager[None]:
    return stoppable(f"Run the same command to go on from what is saved in {out}.")
