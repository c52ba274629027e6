"""``bertgan generate``."""

from typing import Annotated

from typer import Option

from bertgan.bootstrap import Adapters
from bertgan.cli.common import Backend, Device, Seed, given, warn
from bertgan.config import configure
from bertgan.domain.sampling import undrawn_warnings
from bertgan.report.progress import shown


def generate(
    model: Annotated[
        str | None,
        Option(metavar="NAME|DIR", help="A BERT model. Default: google-bert/bert-base-uncased."),
    ] = None,
    count: Annotated[int, Option("-n", "--count", metavar="N", min=1, help="Samples.")] = 5,
    length: Annotated[int, Option(metavar="L", min=1, help="Tokens in a sample.")] = 16,
    sampler: Annotated[
        str, Option(metavar="NAME", help="sweep, gibbs, left-to-right or all-at-once.")
    ] = "sweep",
    steps: Annotated[
        int | None, Option(metavar="T", min=1, help="Passes of the model. Default: by sampler.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="B", min=1, help="Samples at once. Default: by device.")
    ] = None,
    top_k: Annotated[int, Option(metavar="K", min=1, help="Candidates after the burn-in.")] = 100,
    temperature: Annotated[float, Option(metavar="X", help="Below 1 is more cautious.")] = 1.0,
    seed: Seed = None,
    backend: Backend = None,
    device: Device = None,
    precision: Annotated[
        str | None, Option(metavar="NAME", help="float32 or bfloat16. Default: by device.")
    ] = None,
) -> None:
    """Print samples of a masked language model, one to a line."""
    sampling = {
        "sampler": sampler,
        "count": count,
        "length": length,
        "steps": steps,
        "batch_size": batch_size,
        "top_k": top_k,
        "temperature": temperature,
        "special_tokens": False,
    }
    settings = {"model": model, "seed": seed, "backend": backend, "device": device}
    settings["precision"] = precision
    adapters = Adapters(configure(given(settings), {"sampling": given(sampling)}))
    mask, unfinished = adapters.tokenizer.mask, []
    with shown() as progress:
        for samples in adapters.generate(progress):
            print("\n".join(samples), flush=True)
            unfinished += [sample for sample in samples if mask in sample]
    warn(undrawn_warnings(unfinished, mask))
