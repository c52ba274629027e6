"""Options and output that the commands share."""

import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Exit, Option

from bertgan.domain.display import visible
from bertgan.errors import BertganError

Model = Annotated[
    str | None,
    Option(
        metavar="NAME|DIR",
        help="A masked language model: its Hugging Face name, or its folder. "
        "Default: google-bert/bert-base-uncased.",
    ),
]
BatchSize = Annotated[
    int | None,
    Option(
        metavar="B",
        min=1,
        help="How many texts to work on at once. By default it suits the device's memory.",
    ),
]
Temperature = Annotated[
    float, Option(metavar="X", help="Below 1 gives safer text, and above 1 more varied text.")
]
Precision = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The number format: float32, bfloat16 or, on a CPU, int8. Default: bfloat16 on a GPU "
        "that has it, and otherwise float32.",
    ),
]
Seed = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The random seed. The default is a fixed 9, so a command gives the same text every "
        "time. Give another number for other text.",
    ),
]
Backend = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The library that runs the model: torch (the default), jax, or a backend from "
        "another package.",
    ),
]
Device = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Where to run: cpu, cuda or cuda:N. Default: a GPU if there is one.",
    ),
]


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings whose options were used."""
    return {key: value for key, value in settings.items() if value is not None}


def numbers(option: str, text: str, example: str) -> list[int]:
    """An option's whole numbers, with commas or spaces between them.

    >>> numbers("--seeds", "9, 1990 99,", "1,2")
    [9, 1990, 99]
    """
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise BertganError(f"{option} takes numbers, as in {example}, not {text!r}.") from None


@contextmanager
def stoppable(left: str) -> Iterator[None]:
    """On Ctrl-C or SIGTERM, say what is ``left``, and exit with the shell's usual status."""
    received: int = signal.SIGINT

    def interrupt(number: int, frame: object) -> None:
        nonlocal received
        received = number
        raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        print(visible(f"Stopped. {left}"), file=sys.stderr)
        raise Exit(128 + received) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(visible(f"Warning: {warning}"), file=sys.stderr)
