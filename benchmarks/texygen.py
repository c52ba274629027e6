"""Score the samples of Texygen's six systems, and check the figures against the published ones.

    python -m benchmarks.texygen FOLDER

FOLDER holds samples/SYSTEM.txt, and published.csv with the columns system, order, bleu_test and
self_bleu.
"""

import csv
import random
import sys
from pathlib import Path

import bertgan
from benchmarks.charts import publish
from bertgan.domain.text.words import spaced
from bertgan.storage.corpora import load_corpora

SYSTEMS = {
    "mle": "MLE",
    "seq": "SeqGAN",
    "maligan": "MaliGAN",
    "rank": "RankGAN",
    "leakgan": "LeakGAN",
    "textgan": "TextGAN",
}
ORDERS, EMBEDDER, COUNT = [2, 3, 4, 5], "sentence-transformers/all-MiniLM-L6-v2", 2000
KEYS = {"bleu_test": "bleu_texygen{}/coco-test", "self_bleu": "self_bleu_texygen{}"}


def bleu_lines(sets, published):
    found = bertgan.compare(sets, "coco-test", tokens="treebank", bleu_order=ORDERS)
    yield "| | BLEU-2 | 3 | 4 | 5 | Self-BLEU-2 | 3 | 4 | 5 |\n|---" + "|--:" * 8 + "|"
    for name, each in found.items():
        figures = (each.scores[key.format(order)] for key in KEYS.values() for order in ORDERS)
        yield f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |"
    gaps = [
        abs(found[SYSTEMS[row["system"]]].scores[key.format(row["order"])] - float(row[column]))
        for row in published
        for column, key in KEYS.items()
    ]
    yield f"\nThe {len(gaps)} published figures differ from these by at most {max(gaps):.2f}."


def embedded_lines(sets, captions):
    rng = random.Random(0)
    captions = rng.sample(captions, len(captions))
    others, references = captions[:COUNT], captions[COUNT:]
    sets = {name: rng.sample(texts, COUNT) for name, texts in sets.items()}
    words = (spaced(text).split() for text in others)
    sets["Captions with their words shuffled"] = [" ".join(rng.sample(w, len(w))) for w in words]
    sets["Twenty captions, repeated"] = others[:20] * (COUNT // 20)
    found = bertgan.compare(sets, {"coco": references}, embedder=EMBEDDER)
    rows = [(name, each.scores, "") for name, each in found.items()]
    yield "| | MAUVE | Fréchet distance |\n|---|--:|--:|"
    for name, scores, whose in ("Other training captions", rows[0][1], "_real"), *rows:
        mauve, frechet = (scores[f"{score}{whose}/coco"] for score in ("mauve", "frechet"))
        yield f"| {name} | {mauve:.3f} | {frechet:.3f} |"


def main(folder):
    sets = {name: bertgan.read_texts(folder / f"samples/{f}.txt") for f, name in SYSTEMS.items()}
    captions = load_corpora(["coco"])["coco"].sentences
    published = list(csv.DictReader((folder / "published.csv").read_text("utf-8").splitlines()))
    publish("texygen", list(bleu_lines({"The training captions": captions} | sets, published)))
    publish("texygen-embedded", list(embedded_lines(sets, captions)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
