"""``bertgan generate``."""

from typing import Annotated, Any

from typer import Option

from bertgan.api import model as api
from bertgan.api.reading import Reading, load_corpora
from bertgan.cli.common import Model, say
from bertgan.cli.flags import flags
from bertgan.cli.reading import Column, Encoding, Format, Sentences, print_row_counts
from bertgan.domain.display import as_line
from bertgan.requests import Generate, Load


@flags(Generate, Load)
def generate(
    model: Model = None,
    lengths_from: Annotated[
        str | None,
        Option(
            metavar="FILE|CORPUS",
            help="Make the samples as long as the texts in this file or built-in corpus.",
        ),
    ] = None,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    sentences: Sentences = False,
    **options: Any,
) -> None:
    """Write new texts with a masked or causal language model, and print one on each line.

    A text with line breaks is printed as a JSON string. A generator that a run saved has its own
    defaults for the lengths and the sampling options, in its sampling.json. Those replace the
    defaults below.
    """
    reading = Reading(column, encoding, format, sentences)
    corpora = load_corpora([lengths_from] if lengths_from else [], reading)
    texts = next((corpus.sentences for corpus in corpora.values()), None)

    def show(text: str) -> None:
        say(as_line(text))

    api.generate(model=model, lengths_from=texts, stream=show, progress=True, **options)
    print_row_counts({name: corpus.rows for name, corpus in corpora.items()})
