"""``bertgan fill``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import read, read_verbatim
from bertgan.adapters.progress import shown
from bertgan.cli import common, steering
from bertgan.cli.reading import Column, Encoding, Format, account
from bertgan.domain.display import visible
from bertgan.errors import BertganError
from bertgan.services.drawing.steering import Steering
from bertgan.services.fill import fill_blocks
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def fill(
    text: Annotated[
        str | None,
        Argument(
            metavar="[TEXT]",
            help="A text with gaps: [MASK] for one token, [MASK:3] for three, or [MASK:1-3] to "
            "let the model choose how many.",
        ),
    ] = None,
    file: Annotated[
        Path | None,
        Option("--file", metavar="FILE", help="Fill each text of this file; - for standard input."),
    ] = None,
    model: common.Model = None,
    count: Annotated[
        int,
        Option("-n", "--count", metavar="N", min=1, help="How many fills to make of each text."),
    ] = 1,
    mask_share: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Make the gaps at random, from this share of each text's words. For "
            "training data, use augment instead.",
        ),
    ] = None,
    words: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Fill only with the words of this file, which has one to a line."
        ),
    ] = None,
    min_log_prob: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Drop a fill if any new token's log-probability is below this, such as -6.",
        ),
    ] = None,
    as_json: Annotated[
        bool,
        Option(
            "--json",
            help="Print a line of JSON for each fill, which also lists what went into each gap.",
        ),
    ] = False,
    top_k: Annotated[
        int, Option(metavar="K", min=1, help="Draw each token from this many of the likeliest.")
    ] = 20,
    temperature: common.Temperature = 1.0,
    batch_size: common.BatchSize = None,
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
    backend: common.Backend = None,
    device: common.Device = None,
    precision: common.Precision = None,
) -> None:
    """Fill the gaps in a text or a file, and leave the rest as it is."""
    if (text is None) == (file is None):
        raise BertganError('Give a text, as in "It was [MASK] today.", or else --file FILE.')
    found = read_verbatim(file, Reading(column, encoding, format)) if file else None
    texts = found.texts if found else [text or ""]
    listed = read(words, Reading(format="lines")).texts if words else None
    loaded = LoadedModel(
        configured(model=model, backend=backend, device=device, precision=precision)
    )
    with shown() as progress:
        for fills in fill_blocks(
            Steering(
                loaded, guide, discriminator, candidates, strength, include or (), exclude or ()
            ),
            progress,
            texts,
            mask_share=mask_share,
            words=listed,
            min_log_prob=min_log_prob,
            count=count,
            top_k=top_k,
            temperature=temperature,
            batch_size=batch_size,
            seed=seed,
        ):
            for each in fills:
                line = json.dumps(asdict(each), ensure_ascii=False) if as_json else each.text
                print(visible(line), flush=True)
    account({str(file): found.rows} if found else {})
