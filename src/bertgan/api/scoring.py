"""Scoring any system's samples, by metrics or by people."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import isnan
from pathlib import Path
from typing import Any
from unicodedata import normalize

from bertgan.adapters.files import corpora
from bertgan.adapters.files.files import write_text
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import from_list, read, strings
from bertgan.adapters.metrics.own import OwnMetric
from bertgan.adapters.progress import chosen
from bertgan.adapters.report.sheets import csv_text
from bertgan.bootstrap import find_backend, load_backend
from bertgan.config import Found, configure, refitted
from bertgan.domain import comparison
from bertgan.domain.display import inert
from bertgan.domain.evaluation import evaluate
from bertgan.domain.noise import Stream
from bertgan.domain.text import words
from bertgan.errors import BertganError
from bertgan.ports import Evaluation, Metric, Progress
from bertgan.services import metrics as wiring
from bertgan.services import score_each as each

#: A list of strings, or a file that :func:`read_texts` reads with no options.
Texts = Iterable[str] | Path


def read_texts(
    path: str | Path,
    *,
    column: str = "",
    encoding: str = "utf-8",
    format: str = "auto",
    sentences: bool = False,
) -> list[str]:
    """The texts of a plain-text, CSV, TSV or JSON Lines file, as every command reads them."""
    return read(Path(path), Reading(column, encoding, format, sentences, prefix="")).texts


def score(
    samples: Texts,
    references: Mapping[str, Texts] | Texts | None = None,
    *,
    training: Texts | None = None,
    judge: str | Path = "none",
    embedder: str | Path = "none",
    bleu_order: int | Sequence[int] = 4,
    cased: bool = False,
    tokens: str = "auto",
    metrics: Iterable[Metric] = (),
    backend: str = "torch",
    device: str = "auto",
    progress: bool | Progress = False,
) -> Evaluation:
    """Every score of some samples: a list of strings, or the ``Path`` of a file.

    ``references`` is another list or ``Path``, a dictionary of them by name, or a built-in
    corpus such as ``"starter"``. A list is named ``reference``, and a file by its stem.

    :param training: The text that the model was trained on, to score copying from it.
    :param judge: A left-to-right language model, to measure perplexity with.
    :param embedder: A model that turns a text into a vector, for MAUVE and the Fréchet distance.
    :param bleu_order: The longest n-gram that BLEU counts. With several, such as ``[2, 4]``, each
        score's name has its order, as in ``self_bleu2``.
    :param metrics: Your own metrics.

    The other arguments are the settings of the same names.

    >>> samples = ["red fox runs home", "old owl sits still"]
    >>> round(score(samples, {"fox": samples[:1]}).scores["bleu/fox"])
    50
    """
    return compare(
        {"samples": samples},
        references,
        training=training,
        judge=judge,
        embedder=embedder,
        bleu_order=bleu_order,
        cased=cased,
        tokens=tokens,
        metrics=metrics,
        backend=backend,
        device=device,
        progress=progress,
    )["samples"]


def compare(
    sets: Mapping[str, Texts],
    references: Mapping[str, Texts] | Texts | None = None,
    *,
    equal_counts: bool = True,
    equal_lengths: bool = False,
    training: Texts | None = None,
    embedder: str | Path = "none",
    metrics: Iterable[Metric] = (),
    backend: str = "torch",
    device: str = "auto",
    progress: bool | Progress = False,
    **scoring: Any,
) -> dict[str, Evaluation]:
    """:func:`score` for several named sets of samples, with the same further arguments.

    Diversity moves with the number of samples, so only the first of each set are scored, as many as
    the smallest has. ``equal_counts=False`` scores them all.
    ``equal_lengths`` also cuts them, until the sets have the same lengths. If they are left too
    unequal to compare, each set's warnings say so.
    """
    scoring = {"judge": "none", "bleu_order": 4, **scoring}
    config = configure({"scoring": scoring, "backend": backend, "device": device})
    # Composed, so that the judge and the lengths also count an accent the same in either form.
    samples = {name: [normalize("NFC", t) for t in texts] for name, texts in _read(sets).items()}
    unspaced = words.mostly_unspaced([text for texts in samples.values() for text in texts])
    config = refitted(config, Found(unspaced=unspaced))
    tokens = config.scoring.tokens
    if equal_lengths:
        samples = comparison.equal_lengths(samples, tokens)
    elif equal_counts:
        samples = comparison.equal_counts(samples)
    trained_on = None if training is None else _read({"training": training})["training"]
    own = list(map(OwnMetric, metrics))
    find_backend(config.backend)
    with chosen(progress) as show:
        loaded = {
            name: corpus.sentences for name, corpus in corpora.load_references(references).items()
        }
        measures = wiring.counted(config.scoring, loaded, trained_on)
        on_device, cased = partial(load_backend, config), config.scoring.cased
        measures += wiring.embedded(str(embedder), loaded, on_device, cased, show)
        judge = wiring.find_judge(config.scoring.judge)
        measures += wiring.judged(judge, on_device, config.scoring.judge_cased, show)
        measures += own
        found = {name: evaluate(texts, measures, (), tokens) for name, texts in samples.items()}
    for evaluation in found.values():
        evaluation.warnings.extend(comparison.incomparable(found))
    return found


def score_each(
    texts: Texts,
    *,
    judge: str | Path = "none",
    discriminator: str | Path | None = None,
    cased: bool = True,
    backend: str = "torch",
    device: str = "auto",
    progress: bool | Progress = False,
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
    listed = [normalize("NFC", " ".join(text.split())) for text in listed]
    with chosen(progress) as show:
        found = each.columns(config, discriminator, show).items() if listed else ()
        figures = {name: column(listed).tolist() for name, column in found}
    return [
        {name: None if isnan(column[row]) else column[row] for name, column in figures.items()}
        for row in range(len(listed))
    ]


def write_sheet(
    sets: Mapping[str, Texts], out: Path, count: int, seed: int, same_style: bool
) -> tuple[Path, Path]:
    """A sheet of shuffled samples for people to rate, and the key to where each is from."""
    samples, paths = _read(sets), (out / "sheet.csv", out / "key.csv")
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise BertganError(f"{taken[0]} exists, and may hold ratings. Choose another folder.")
    count = min(count, *map(len, samples.values()))
    stream = Stream(configure({"seed": seed}).seed).split("sheet")
    sheet, key = [], []
    for number, (name, place) in enumerate(comparison.shuffled(samples, count, stream), 1):
        text = samples[name][place]
        text = words.written(words.spaced(text.lower())) if same_style else text
        sheet.append({"id": number, "text": inert(text), "rating": ""})
        key.append({"id": number, "source": inert(name), "sample": place + 1})
    for path, rows in zip(paths, (sheet, key), strict=True):
        write_text(path, "\ufeff" + csv_text(rows))  # Excel needs the mark to read UTF-8
    return paths


def _read(sets: Mapping[str, Texts]) -> dict[str, list[str]]:
    if not (isinstance(sets, Mapping) and sets):
        raise BertganError('Give each set of samples a name, as in {"ours": samples}.')
    return {
        name: read_texts(texts) if isinstance(texts, Path) else from_list(texts, name).texts
        for name, texts in sets.items()
    }
