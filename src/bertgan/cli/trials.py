"""Options shared by the commands that run trials."""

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
from bertgan.cli.reading import print_row_counts
from bertgan.errors import BertganError
from bertgan.requests import DeviceOptions

Preset = Annotated[
    str | None,
    Argument(
        metavar="[PRESET|FILE.toml]",
        help=f"The settings to start from: a preset ({', '.join(PRESETS)}) or a TOML file. "
        "Default: quick or, with --from, that run's settings.",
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
        help="Continue training the models of this finished run. Its corpus and settings are kept, "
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
Prompts = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Prompts that have no answers, on which the preset gan practises. Without them, it "
        "makes new ones from the training prompts.",
    ),
]
KeepModels = Annotated[
    bool,
    Option(help="Keep the trained models when a trial ends, or delete them to save disk space."),
]


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Parse ``KEY=VALUE`` texts into settings. A value is TOML, or else a bare string.

    >>> parse_assignments(["sampling.count=8", "model=runs/first/generator"])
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
    prompts: Prompts = None,
    model: Model = None,
    start_from: StartFrom = None,
    **options: Any,
) -> Experiment:
    """Build an experiment from a preset or a file, then ``--set``, then the other options."""
    if start_from and model:
        raise BertganError("Give --model or --from, not both: --from names the model too.")
    load = partial(Experiment.from_source, source, options.pop("out", None))
    options |= {"model": model, "data.column": column, "data.test": test}
    options |= {"data.prompt_column": prompt_column, "gan.prompts": prompts}
    # --model overrides a file's start_from.
    options["training.start_from"] = "" if model else start_from
    settings = parse_assignments(changes or []) | {
        k: v for k, v in options.items() if v is not None
    }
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
        print_row_counts({"standard input": rows})
    elif corpora:
        settings |= {"data.corpora": corpora, "data.texts": []}
    return load(**settings)


def with_experiment_options(command: Command) -> Command:
    """Add the options of :func:`experiment` to a command, which gets them as ``**options``."""
    source, *shared, _ = inspect.signature(experiment).parameters.values()
    *explicit, options = inspect.signature(command).parameters.values()
    parameters = [source, *explicit, *shared, options]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return flags(DeviceOptions)(command)


def seed_list(text: str) -> list[int]:
    """Parse whole numbers that are separated by commas or spaces.

    >>> seed_list("9, 1990 99,")
    [9, 1990, 99]
    """
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise BertganError(f"--seeds takes numbers, as in 9,1990,99, not {text!r}.") from None


def resumable(out: Path) -> AbstractContextManager[None]:
    return stoppable(f"Run the same command to go on from what is saved in {out}.")
