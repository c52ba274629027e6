"""Scoring any system's samples, by metrics or by people."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import read, strings, tidied
from bertgan.adapters.progress import chosen
from bertgan.api.keywords import takes
from bertgan.config import configure
from bertgan.errors import BertganError
from bertgan.paths import expanded
from bertgan.ports import Evaluation, Progress
from bertgan.ports.showing import Grid, Shown
from bertgan.requests import Compare, Score
from bertgan.services import score_each as each
from bertgan.services import sheet
from bertgan.services.destination import require_safe_folder
from bertgan.services.score import Texts, compared
from bertgan.services.score_answers import Answers, scored


class _Comparison(Shown, dict[str, Evaluation]):
    """A dictionary that prints its scores side by side."""

    def _grid(self) -> Grid:
        grids = {name: each._grid() for name, each in self.items()}
        notes = [f"{name}: {note}" for name, grid in grids.items() for note in grid.notes]
        return Grid("Scores", {name: grid.columns[""] for name, grid in grids.items()}, notes)


def read_texts(
    path: str | Path,
    *,
    column: str | int | None = "",
    encoding: str = "utf-8",
    format: str = "auto",
    sentences: bool = False,
) -> list[str]:
    """The texts of a plain-text, CSV, TSV, JSON or Parquet file, as every command reads them."""
    return read(Path(path), Reading(str(column or ""), encoding, format, sentences)).texts


@takes(Score)
def score(
    samples: Texts, references: Mapping[str, Texts] | Texts | None = None, **options: Any
) -> Evaluation:
    """Every score of some samples: a list of strings, or the ``Path`` of a file.

    ``references`` is another list or ``Path``, a dictionary of them by name, or a built-in
    corpus such as ``"starter"``. A list is named ``reference``, and a file by its stem.

    >>> samples = ["red fox runs home", "old owl sits still"]
    >>> round(score(samples, {"fox": samples[:1]}).scores["bleu/fox"])
    50
    """
    return compare({"samples": samples}, references, **options)["samples"]


@takes(Compare)
def compare(
    sets: Mapping[str, Texts], references: Mapping[str, Texts] | Texts | None = None, **options: Any
) -> dict[str, Evaluation]:
    """:func:`score` for several named sets of samples.

    If they are too unequal to compare, each set's warnings say so.
    """
    return _Comparison(compared(sets, references, Compare.of(options)))


def score_answers(
    answers: Answers, references: Mapping[str, Answers] | Answers, *, cased: bool | None = None
) -> Evaluation:
    """sacreBLEU's BLEU and chrF of some answers, each against its own prompt's references.

    Both are pairs of a prompt and an answer, in any order. ``references`` may also be a dictionary
    of such sets by name.

    >>> pairs = [("Where is it?", "It is on the shelf.")]
    >>> round(score_answers(pairs, pairs).scores["sacrebleu/reference"])
    100

    :param cased: Whether letter case counts. By default it does, if the references have capitals.
    """
    named = references if isinstance(references, Mapping) else {"reference": references}
    return scored(answers, named, cased)


def write_scores(
    scores: Mapping[str, Evaluation], out: str | Path, *, inputs: Iterable[Path] = ()
) -> None:
    """Write what :func:`compare` found into a folder, as tables and a chart.

    :param inputs: The files that were scored, which are never replaced.
    """
    from bertgan.adapters.report.systems import write_systems  # matplotlib is slow to import

    require_safe_folder(out := expanded(out))
    write_systems({str(name): found for name, found in scores.items()}, out, inputs)


def score_each(
    texts: Texts,
    *,
    judge: str | Path = "none",
    discriminator: str | Path | None = None,
    cased: bool = True,
    backend: str = "torch",
    device: str = "auto",
    progress: bool | Progress | None = None,
) -> list[dict[str, float | None]]:
    """The figures of each text, to filter or rank them by. One that is undefined is ``None``.

    :param judge: A left-to-right model gives ``perplexity``, and a masked one such as BERT
        ``pseudo_perplexity``. Lower is more natural.
    :param discriminator: The folder of a discriminator, or of its run. It gives
        ``probability_real``, from 0 to 1.
    :param cased: With ``False``, the judge reads the texts in lower case.
    """
    config = configure(
        {"scoring": {"judge": judge, "judge_cased": cased}, "backend": backend, "device": device}
    )
    if config.scoring.judge == "none" and discriminator is None:
        raise BertganError("To score each text, give a judge, a discriminator or both.")
    listed = read_texts(texts) if isinstance(texts, Path) else strings(texts, "texts")
    listed = [tidied(text) for text in listed]
    with chosen(progress) as show:
        return each.figures(listed, config, discriminator, show)


def write_sheet(
    sets: Mapping[str, Texts],
    out: str | Path,
    count: int = 50,
    *,
    seed: int = 9,
    same_style: bool = True,
) -> tuple[Path, Path]:
    """Write ``sheet.csv``, of shuffled samples for people to rate, and its key, ``key.csv``.

    :param count: The most samples to take from each named set.
    :param same_style: Lower-case all texts and space them alike, so that no style gives one away.
    """
    return sheet.write_sheet(sets, expanded(out), count, seed, same_style)
