"""The ``bertgan`` command."""

import io
import logging
import sys

import typer

from bertgan.cli.download import download
from bertgan.cli.fill import fill
from bertgan.cli.generate import generate
from bertgan.cli.report import report
from bertgan.cli.run import run
from bertgan.cli.score import score
from bertgan.cli.sheet import sheet
from bertgan.cli.study import study
from bertgan.errors import BertganError

app = typer.Typer(
    help="Generate text with masked language models, train them adversarially, and score it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in generate, fill, score, sheet, run, study, report, download:
    app.command()(command)


def main() -> None:
    """Run a command. A user's mistake exits with 2 and one message."""
    # What is printed may be saved and read back, and Windows would use its own code page.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Warnings reach standard error even if a library has set up logging of its own.
    logging.getLogger("bertgan").addHandler(logging.lastResort or logging.NullHandler())
    try:
        app(prog_name="bertgan")
    except BertganError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
