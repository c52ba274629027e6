"""``bertgan score``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from bertgan.bootstrap import Adapters
from bertgan.cli.common import Backend, Device, given, warn
from bertgan.config import configure
from bertgan.domain.evaluation import evaluate
from bertgan.report.progress import shown
from bertgan.report.tables import score_table
from bertgan.storage.texts import read_texts


def score(
    file: Annotated[Path, Argument(metavar="FILE", help="Plain text, one sample a line.")],
    references: Annotated[
        list[str] | None,
        Option("--ref", metavar="wiki103|tbc|starter|NAME=FILE", help="References. Repeatable."),
    ] = None,
    judge: Annotated[
        str, Option(metavar="MODEL", help="Such as openai-community/gpt2, or fairseq:PATH.")
    ] = "none",
    bleu_order: Annotated[int, Option(metavar="N", help="BLEU's longest n-gram.")] = 4,
    cased: Annotated[bool, Option("--cased", help="Tell upper case from lower.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with signatures.")] = False,
    backend: Backend = None,
    device: Device = None,
) -> None:
    """Score a file of samples for quality and diversity."""
    scoring = {"judge": judge, "bleu_order": bleu_order, "cased": cased}
    config = configure({"scoring": scoring}, given({"backend": backend, "device": device}))
    samples = read_texts(file)
    with shown() as progress:
        evaluation = evaluate(samples, Adapters(config).metrics(progress, references or []))
    if as_json:
        print(json.dumps(asdict(evaluation), indent=2))
    else:
        Console().print(score_table({file.name: evaluation}))
    warn(evaluation.warnings)
