"""Options and output that the commands share."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Exit, Option

from bertgan.domain.display import visible

Model = Annotated[
    str | None,
    Option(
        metavar="NAME|DIR",
        help="A masked language model: its Hugging Face name, or its folder. "
        "Default: google-bert/bert-base-uncased.",
    ),
]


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
        tell(f"Stopped. {left}")
        raise Exit(128 + received) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


def say(text: str) -> None:
    """Print a result at once, with any control character spelt out."""
    print(visible(text), flush=True)


def tell(text: str) -> None:
    """The same on standard error."""
    print(visible(text), file=sys.stderr)
