"""Scoring any system's samples, by metrics or by people."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import as_string_list, normalize_text, read
from bertgan.adapters.progress import progress_context
from bertgan.api.keywords import with_options
from bertgan.config import configure
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.ports.metric import Evaluation
from bertgan.ports.showing import Grid, Shown
from bertgan.ports.store import Progress
from bertgan.requests import Compare, Score
from bertgan.services import score_each as each
from bertgan.services import sheet
from bertgan.services.destination import require_safe_folder
from bertgan.services.score import Texts, compare_sets
from bertgan.services.score_answers import Answers, evaluate_answers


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
    """Read the texts of a plain-text, CSV, TSV, JSON or Parquet file, as every command does."""
    return read(Path(path), Reading(str(column or ""), encoding, format, sentences)).texts


@with_options(Score)
def score(
    samples: Texts, references: Mapping[str, Texts] | Texts | None = None, **options: Any
) -> Evaluation:
    """Compute every score of some samples, given as a list of strings or the ``Path`` of a file.

    ``references`` is another list or ``Path``, a dictionary of them by name, or a built-in
    corpus such as ``"starter"``. A list is named ``reference``, and a file by its stem.

    >>> samples = ["red fox runs home", "old owl sits still"]
    >>> round(score(samples, {"fox": samples[:1]}).scores["bleu/fox"])
    50
    """
    return compare({"samples": samples}, references, **options)["samples"]


@with_options(Compare)
def compare(
    sets: Mapping[str, Texts], references: Mapping[str, Texts] | Texts | None = None, **options: Any
) -> dict[str, Evaluation]:
    """Run :func:`score` on several named sets of samples.

    If their sizes or mean lengths differ too much to compare, each set's warnings say so.
    """
    return _Comparison(compare_sets(sets, references, Compare.of(options)))


def score_answers(
    answers: Answers, references: Mapping[str, Answers] | Answers, *, cased: bool | None = None
) -> Evaluation:
    """Compute sacreBLEU's BLEU and chrF of answers, each against its own prompt's references.

    ``answers`` and ``references`` are both (prompt, answer) pairs, in any order. ``references`` may
    also be a dictionary of such sets by name.

    >>> pairs = [("Where is it?", "It is on the shelf.")]
    >>> round(score_answers(pairs, pairs).scores["sacrebleu/reference"])
    100

    :param cased: Whether letter case counts. By default it does, if the references have capitals.
    """
    named = references if isinstance(references, Mapping) else {"reference": references}
    return evaluate_answers(answers, named, cased)


def write_scores(
    scores: Mapping[str, Evaluation], out: str | Path, *, inputs: Iterable[Path] = ()
) -> None:
    """Write the result of :func:`compare` into a folder, as tables and a chart.

    :param inputs: The files that were scored, which are never replaced.
    """
    from bertgan.adapters.report.systems import write_systems  # matplotlib is slow to import

    require_safe_folder(out := expand_user(out))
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
    """Score each text on its own, to filter or rank the texts. An undefined score is ``None``.

    :param judge: The language model that scores the texts. A causal model gives ``perplexity``, and
        a masked one such as BERT gives ``pseudo_perplexity``. Lower is more natural.
    :param discriminator: The folder of a discriminator, or of its run. It gives
        ``probability_real``, from 0 to 1.
    :param cased: Whether the judge sees capitals. If it is ``False``, the texts are put in lower
        case.
    """
    config = configure(
        {"scoring": {"judge": judge, "judge_cased": cased}, "backend": backend, "device": device}
    )
    if config.scoring.judge == "none" and discriminator is None:
        raise BertganError("To score each text, give a judge, a discriminator or both.")
    listed = read_texts(texts) if isinstance(texts, Path) else as_string_list(texts, "texts")
    listed = [normalize_text(text) for text in listed]
    with progress_context(progress) as show:
        return each.score_texts(listed, config, discriminator, show)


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
    :param same_style: Lower-case all texts and normalise their spacing, so that raters cannot tell
        the systems apart by formatting.
    """
    return sheet.write_sheet(sets, expand_user(out), count, seed, same_style)
