"""``bertgan generate``."""

from typing import Annotated

from typer import Option

from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.progress import shown
from bertgan.cli import common, steering
from bertgan.cli.reading import Column, Encoding, Format, Sentences, account
from bertgan.domain.display import visible
from bertgan.domain.sampling.methods import METHODS
from bertgan.errors import BertganError
from bertgan.services.drawing.steering import Steering
from bertgan.services.generate import sample_blocks
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def generate(
    model: common.Model = None,
    count: Annotated[
        int, Option("-n", "--count", metavar="N", min=1, help="How many texts to write.")
    ] = 5,
    length: Annotated[
        str | None,
        Option(
            metavar="L|MIN-MAX",
            help="How many new tokens a text has: a number, or a range such as 6-12. Default: 16.",
        ),
    ] = None,
    lengths_from: Annotated[
        str | None,
        Option(
            metavar="FILE|CORPUS",
            help="Make the samples as long as the texts in this file or built-in corpus.",
        ),
    ] = None,
    prefix: Annotated[
        str, Option(metavar="TEXT", help="The words that every sample begins with.")
    ] = "",
    spaced: Annotated[
        bool, Option("--spaced", help="Put a space around every punctuation mark, as in: don ' t.")
    ] = False,
    prose: Annotated[
        bool | None,
        Option(
            help="Keep to sentences of words and plain punctuation, and draw again a text that "
            "reads like a list. This is the default, except for a generator that a run fine-tuned.",
            show_default=False,
        ),
    ] = None,
    sampler: Annotated[
        str | None,
        Option(metavar="NAME", help=f"The sampling method: {', '.join(METHODS)}. Default: sweep."),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="T",
            min=1,
            help="How many times the model is run on each sample. By default the sampler chooses.",
        ),
    ] = None,
    batch_size: common.BatchSize = None,
    top_k: Annotated[
        int | None,
        Option(
            metavar="K",
            min=1,
            help="Draw each token from this many of the likeliest. Some samplers ignore it in "
            "their first steps. Default: 100.",
        ),
    ] = None,
    temperature: Annotated[
        float | None,
        Option(metavar="X", help="Below 1 gives safer text, and above 1 more varied. Default: 1."),
    ] = None,
    guide: steering.Guide = None,
    discriminator: steering.Discriminator = None,
    candidates: steering.Candidates = None,
    strength: steering.Strength = None,
    include: steering.Include = None,
    exclude: steering.Exclude = None,
    seed: common.Seed = None,
    column: Column = "",
    encoding: Encoding = "utf-8",
    format: Format = "auto",
    sentences: Sentences = False,
    backend: common.Backend = None,
    device: common.Device = None,
    precision: common.Precision = None,
) -> None:
    """Write new texts with a masked language model, and print one on each line.

    A generator that a run saved remembers its corpus's lengths and how to sample. Those settings
    replace the defaults below.
    """
    if length and lengths_from:
        raise BertganError("Give --length or --lengths-from, not both.")
    reading = Reading(column, encoding, format, sentences)
    corpora = load_corpora([lengths_from] if lengths_from else [], reading)
    texts = next((corpus.sentences for corpus in corpora.values()), None)
    loaded = LoadedModel(
        configured(model=model, backend=backend, device=device, precision=precision)
    )
    with shown() as progress:
        for samples in sample_blocks(
            Steering(
                loaded, guide, discriminator, candidates, strength, include or (), exclude or ()
            ),
            progress,
            lengths_from=texts,
            prefix=prefix,
            spaced=spaced,
            count=count,
            prose=prose,
            length=length or None,
            steps=steps,
            batch_size=batch_size,
            seed=seed,
            sampler=sampler,
            top_k=top_k,
            temperature=temperature,
        ):
            print(visible("\n".join(samples)), flush=True)
    account({name: corpus.rows for name, corpus in corpora.items()})
