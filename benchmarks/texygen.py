"""Score the `coco` preset's samples beside those of Texygen's six systems.

    python -m benchmarks.texygen FOLDER [RUN]

FOLDER holds samples/SYSTEM.txt, and published.csv with the columns system, order, bleu_test and
self_bleu. RUN is a finished run of the preset, which then replaces the one in benchmarks/coco.
"""

import csv
import random
import shutil
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bertgan
from benchmarks.charts import BLUE, GREY, ORANGE, publish
from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.huggingface.checkpoints import fetch
from bertgan.adapters.metrics.distances import frechet, mauve
from bertgan.adapters.models.embedder import Embedder
from bertgan.adapters.progress import silent
from bertgan.bootstrap import load_backend
from bertgan.domain.text.holdout import fingerprint
from bertgan.domain.text.words import spaced
from bertgan.services.trial.building import task_of

KEPT = Path(__file__).with_name("coco")
SYSTEMS = {
    "mle": "MLE",
    "seq": "SeqGAN",
    "maligan": "MaliGAN",
    "rank": "RankGAN",
    "leakgan": "LeakGAN",
    "textgan": "TextGAN",
}
REAL, ORDERS = "Training captions", [2, 3, 4, 5]
EMBEDDERS = {
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "DistilBERT": "distilbert/distilbert-base-uncased",
}
KEYS = {"bleu_test": "bleu_texygen{}/coco-test", "self_bleu": "self_bleu_texygen{}"}


def keep(run):
    """The run's settings and samples. Those at its main temperature are samples.txt."""
    for path in KEPT.glob("samples*.txt"):
        path.unlink()
    for name in "config.toml", "results.json":
        shutil.copy(run / name, KEPT)
    for path in run.glob("samples/after*.txt"):
        shutil.copy(path, KEPT / path.name.replace("after", "samples"))


def our_samples(config):
    main, sets = config.sampling.temperature, {}
    for temperature in sorted({main, *config.sampling.temperatures}, reverse=True):
        file = KEPT / ("samples.txt" if temperature == main else f"samples@{temperature}.txt")
        sets[f"bertgan at {temperature}"] = bertgan.read_texts(file)
    return sets


def eight(evaluation):
    """``[2, orders]``: BLEU, and then Self-BLEU."""
    return np.array([[evaluation.scores[key.format(n)] for n in ORDERS] for key in KEYS.values()])


def bleu_lines(sets, figures, captions, published):
    known = set(map(fingerprint, captions))
    yield "| | BLEU-2 | 3 | 4 | 5 | Self-BLEU-2 | 3 | 4 | 5 | Copies, % | Beats on all eight |"
    yield "|---" + "|--:" * 9 + "|---|"
    for name, each in figures.items():
        copies = 100 * np.mean([fingerprint(text) in known for text in sets[name]])
        margins = {rival: (each - figures[rival]) * [[1], [-1]] for rival in SYSTEMS.values()}
        beaten = ", ".join(rival for rival, margin in margins.items() if (margin > 0).all())
        cells = [f"{figure:.1f}" for figure in (*each.ravel(), copies)]
        yield f"| {name} | {' | '.join(cells)} | {beaten} |"
    gaps = [
        abs(
            figures[SYSTEMS[row["system"]]][kind, ORDERS.index(int(row["order"]))] - float(row[key])
        )
        for row in published
        for kind, key in enumerate(KEYS)
    ]
    yield f"\nThe {len(gaps)} published figures differ from these by at most {max(gaps):.2f}."


def chart(figures, ours):
    figure = Figure(figsize=(9, 6.5))
    for place, axes in enumerate(figure.subplots(2, 2).flat):
        points = {name: each[::-1, place] for name, each in figures.items()}
        axes.plot(*np.transpose([points[name] for name in ours]), "o-", color=BLUE)
        axes.plot(*points[REAL], "*", color=ORANGE, markersize=11)
        axes.plot(*np.transpose([points[name] for name in SYSTEMS.values()]), "s", color=GREY)
        for name in *ours, *SYSTEMS.values():
            label, colour = name.removeprefix("bertgan at "), BLUE if name in ours else GREY
            left = name in ours or (name, place) == ("SeqGAN", 0)  # its neighbours are to the right
            shift, side = ((-6, 3), "right") if left else ((5, -9), "left")
            shift = (5, 4) if name == "LeakGAN" else shift
            axes.annotate(
                label,
                points[name],
                shift,
                textcoords="offset points",
                color=colour,
                size=8,
                ha=side,
            )
        axes.margins(0.14)
        order = ORDERS[place]
        axes.set(xlabel=f"Self-BLEU-{order} (lower is more varied)", ylabel=f"Test BLEU-{order}")
    keys = ["bertgan, by temperature", REAL, "Texygen's systems"]
    figure.legend(figure.axes[0].lines, keys, loc="outside upper center", ncols=3)
    return figure


def embedded_lines(sets, parts, backend):
    training, references, _ = ([pair.answer for pair in each] for each in parts)
    rng, count = random.Random(0), len(references)
    sets = {name: rng.sample(texts, count) for name, texts in (sets | {REAL: training}).items()}
    words = (spaced(text).split() for text in sets[REAL])
    sets["Captions with their words shuffled"] = [" ".join(rng.sample(w, len(w))) for w in words]
    sets["Twenty captions, repeated"] = sets[REAL][:20] * (count // 20)
    cells = {name: [] for name in sets}
    for model in EMBEDDERS.values():
        embed = Embedder(fetch(model), backend, silent)
        target = np.array(embed(references))
        for name, texts in sets.items():
            vectors = np.array(embed([text.lower() for text in texts]))
            cells[name] += [f"{score(vectors, target):.3f}" for score in (mauve, frechet)]
    yield "| |" + "".join(f" MAUVE, {name} | Fréchet, {name} |" for name in EMBEDDERS)
    yield "|---" + "|--:" * 2 * len(EMBEDDERS) + "|"
    yield from (f"| {name} | {' | '.join(row)} |" for name, row in cells.items())


def main(folder, run=None):
    if run:
        keep(run)
    config = bertgan.Experiment.from_file(KEPT / "config.toml").config
    captions = load_corpora(["coco"])["coco"].sentences
    theirs = {name: bertgan.read_texts(folder / f"samples/{f}.txt") for f, name in SYSTEMS.items()}
    sets = {REAL: captions} | (ours := our_samples(config)) | theirs
    found = bertgan.compare(
        sets, "coco-test", tokens="treebank", bleu_order=ORDERS, equal_counts=False
    )
    figures = {name: eight(each) for name, each in found.items()}
    published = csv.DictReader((folder / "published.csv").read_text("utf-8").splitlines())
    publish("texygen", list(bleu_lines(sets, figures, captions, published)), chart(figures, ours))
    parts = task_of(config).data.parts["coco"]
    publish("texygen-embedded", list(embedded_lines(sets, parts, load_backend(config))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
