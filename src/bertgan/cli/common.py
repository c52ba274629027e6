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


def say(text: str) -> None:
    """Print a result at once, with any control character spelt out."""
    print(visible(text), flush=True)


def tell(text: str) -> None:
    """The same on standard error."""
    print(visible(text), file=sys.stderr)
