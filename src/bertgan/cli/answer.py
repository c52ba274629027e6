"""``bertgan answer``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bertgan.api import model as api
from bertgan.api.reading import Reading
from bertgan.cli import common
from bertgan.cli.flags import flags
from bertgan.cli.reading import Column, Encoding, Format
from bertgan.domain.display import as_line
from bertgan.errors import BertganError
from bertgan.requests import Answer, Load


@flags(Answer, Load)
def answer(
    prompt: Annotated[
        str | None, Argument(metavar="[PROMPT]", help="A question, a record or a label.")
    ] = None,
    *,
    model: Annotated[
        str,
        Option(metavar="DIR", help="The generator of a run with --prompt-column: RUN/generator."),
    ],
    file: Annotated[
        Path | None,
        Option(
            "--file", metavar="FILE", help="Answer each prompt of this file; - for standard input."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write a table with the input's columns and the answers, in place of printing "
            "them: CSV, TSV, JSON or Parquet, by the file's suffix.",
        ),
    ] = None,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    **options: Any,
) -> None:
    """Answer a prompt, or each prompt in a file, with a model trained on prompts and answers.

    This prints one answer per line, in the prompts' order, with each prompt's best answer first. An
    answer with line breaks is printed as a JSON string, unless it is the only answer to PROMPT.
    """
    if (prompt is None) == (file is None):
        raise BertganError('Give a prompt, as in "Where is my card?", or else --file FILE.')
    count = Answer.of({"count": options.get("count")}).count

    def show(answers: list[str]) -> None:
        # Each row of a file gets exactly `count` lines, so that the output lines up with the input.
        lines = [*map(as_line, answers), *[""] * (count - len(answers) if file else 0)]
        common.say("\n".join(lines if file or count > 1 else answers))

    options |= {"stream": None if out else show}
    reading = Reading(column, encoding, format)
    with common.stoppable(f"Nothing was written to {out}." if out else "The output is incomplete."):
        found = api.answer(
            file or prompt or "", model=model, reading=reading, out=out, progress=True, **options
        )
    if out:
        common.tell(f"Wrote {sum(map(len, found))} answers to {out}")
