"""Options and output that the commands share."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Exit, Option

from bertgan.domain.display import escape_controls

Model = Annotated[
    str | None,
    Option(
        metavar="NAME|DIR",
        help="The model's Hugging Face name, or its folder. "
        "Default: google-bert/bert-base-uncased.",
    ),
]


@contextmanager
def stoppable(left: str) -> Iterator[None]:
    """On Ctrl-C or SIGTERM, print a message and exit with status 128 + the signal number.

    ``left`` is the sentence that tells the user what state the output is left in.
    """
    received: int = signal.SIGINT

    def interrupt(number: int, frame: object) -> None:
        nonlocal received
        received = number
        raise KeyboardInterrupt

    old_handler = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        tell(f"Stopped. {left}")
        raise Exit(128 + received) from None
    finally:
        signal.signal(signal.SIGTERM, old_handler)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


def say(text: str) -> None:
    """Print to standard output and flush, with control characters escaped."""
    print(escape_controls(text), flush=True)


def tell(text: str) -> None:
    """Print to standard error, with control characters escaped."""
    print(escape_controls(text), file=sys.stderr)
