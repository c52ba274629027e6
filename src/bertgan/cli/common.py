"""Options and output that the commands share."""

import sys
import tomllib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from typer import Option

from bertgan.errors import BertganError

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
    return settings


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
