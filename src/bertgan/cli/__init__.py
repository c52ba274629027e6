"""The ``bertgan`` command."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from collections import Counter
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bertgan import process
from bertgan.api.reading import can_encode
from bertgan.cli.answer import answer
from bertgan.cli.augment import augment
from bertgan.cli.download import download
from bertgan.cli.fill import fill
from bertgan.cli.generate import generate
from bertgan.cli.report import report
from bertgan.cli.run import run
from bertgan.cli.score import score
from bertgan.cli.sheet import sheet
from bertgan.cli.study import study
from bertgan.domain.display import escape_controls
from bertgan.errors import ON_COMMAND_LINE, BertganError


class _Command(TyperCommand):
    """Refuses an option that is given twice, where the first value would be ignored."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise BertganError(f"{option.opts[-1]} is given {times} times. Give it once.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Generate text with masked language models, train them adversarially, and score it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in generate, fill, answer, augment, score, sheet, run, study, report, download:
    app.command(cls=_Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bertgan {metadata.version('bertgan')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Declare the options that come before a command's name."""


def main() -> None:
    """Run a command. A user's mistake prints one message and exits with status 2."""
    process.claim()
    # What is printed may be saved and read back, and Windows would use its own code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Warnings reach standard error even if a library has set up logging of its own.
    logging.getLogger("bertgan").addHandler(logging.lastResort or logging.NullHandler())
    # As it exits, Python would spend half a second looking for garbage among PyTorch's objects.
    atexit.register(gc.freeze)
    token = ON_COMMAND_LINE.set(True)
    try:
        _require_utf8(sys.argv[1:])
        _run()
    except BertganError as error:
        print(escape_controls(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
    finally:
        ON_COMMAND_LINE.reset(token)


def _require_utf8(arguments: list[str]) -> None:
    for argument in arguments:
        if not can_encode(argument, "utf-8"):
            raise BertganError(
                f"The argument {os.fsencode(argument)!r:.80} is not UTF-8. Convert the text to "
                "UTF-8 or, if it is a file's name, rename the file."
            )


def _run() -> None:
    try:
        try:
            app(prog_name="bertgan")
        finally:
            print(end="", flush=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        # Python would try to write the rest as it exits, and report that failure too.
        sys.stdout = io.StringIO()
        if error.errno == errno.EPIPE:
            sys.exit(1)  # the reader, such as head, has closed the pipe
        raise BertganError(
            f"Cannot write {error.filename or 'the output'}: {error.strerror}. Free some space, "
            "or write to another disk."
        ) from None
