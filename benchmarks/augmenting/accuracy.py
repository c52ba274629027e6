"""Measures whether variants help a classifier that has few rows more than copies of the rows do.

python -m benchmarks.augmenting.accuracy FOLDER

The folder holds the files of ``SETS``. Each has a header, and two columns: text and label.
Results are appended to ``accuracy.csv``, so a stopped run resumes. Delete it to start afresh.
"""

import csv
import random
import sys
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import pandas as pd
from scipy import stats

import bertgan
from benchmarks.augmenting import classifiers, peers
from benchmarks.charts import publish
from bertgan.adapters.metrics.usefulness import copies

SETS = {"Banking77": "banking77-{}.csv", "TREC": "trec-{}.tsv", "SST-2": "sst2-{}.tsv"}
SIZES, DRAWS, COUNT, MOST_LABELS = (5, 20), 5, 8, 20
CLASSIFIERS = {
    "TF-IDF": classifiers.tf_idf,
    "MiniLM": classifiers.frozen,
    "BERT-Tiny": classifiers.tuned,
}
ALONE, PLAIN, UNEVEN, LABELS = "Rows alone", "`augment`", "Uneven copies", "With labels"
PREFIX, PREFIXES = "Label prefix", f"Label prefix × {COUNT}"
FILLED = "Filled up"
ARMS = PLAIN, UNEVEN, FILLED, LABELS, PREFIX, PREFIXES, "Deletion", "Fill-mask"
KEYS = ["data", "rows", "draw", "classifier", "arm"]
COLUMNS = [*KEYS, "added", "accuracy", "control"]
RESULTS = Path(__file__).with_name("accuracy.csv")


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        tabs = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
        return [(text, label) for text, label in csv.reader(file, **tabs)][1:]


def drawn(folder, name, size, draw):
    """Returns ``size`` training rows for each label, and the test rows of those labels.

    A smaller draw is a subset of a larger one.
    """
    training, test = (read(folder / SETS[name].format(part)) for part in ("train", "test"))
    rng, labels = random.Random(f"{name}/{draw}"), sorted({label for _, label in training})
    labels = rng.sample(labels, min(len(labels), MOST_LABELS))
    groups = (rng.sample([row for row in training if row[1] == x], max(SIZES)) for x in labels)
    return [row for each in groups for row in each[:size]], [
        row for row in test if row[1] in labels
    ]


def arms(model, rows, seed):
    """Returns, for each arm, the texts that it adds for each row."""
    frame = pd.DataFrame(rows, columns=["text", "label"])

    def variants(**labels):
        found = model.augment(frame, COUNT, seed=seed, progress=False, **labels)["text"]
        return [found[found.index == row].tolist() for row in frame.index]

    plain = variants()
    prefixed = [f"{label.replace('_', ' ')}: {text}" for text, label in rows]
    return {
        ALONE: [[] for _ in rows],
        PLAIN: plain,
        UNEVEN: [[text] * len(found) for (text, _), found in zip(rows, plain, strict=True)],
        FILLED: [
            [*found, *[text] * COUNT][:COUNT] for (text, _), found in zip(rows, plain, strict=True)
        ],
        LABELS: variants(label_column="label"),
        PREFIX: [[text] for text in prefixed],
        PREFIXES: [[text] * COUNT for text in prefixed],
        "Deletion": [peers.deletion(text, COUNT) for text, _ in rows],
        "Fill-mask": [peers.fill_mask(text, COUNT) for text, _ in rows],
    }


def control(rows, count):
    """Returns each row's share of ``count`` copies, spread as ``augment --test`` spreads them."""
    numbered = [(number, label) for number, (_, label) in enumerate(rows)]
    counts = Counter(number for number, _ in copies(numbered, count))
    return [[text] * counts[number] for number, (text, _) in enumerate(rows)]


def scores(fit, rows, additions, test, seed):
    """Yields each arm, how many texts it adds, its accuracy, and the accuracy of as many copies."""

    @cache
    def accuracy(added):
        return round(100 * fit(rows, added, test, seed), 2)

    for arm, added in additions.items():
        count = sum(map(len, added))
        both = (accuracy(tuple(map(tuple, each))) for each in (added, control(rows, count)))
        yield arm, count, *both


def measure(folder):
    model = bertgan.load(precision="float32")
    found = pd.read_csv(RESULTS).to_numpy().tolist() if RESULTS.exists() else []
    for size, draw, name in product(SIZES, range(DRAWS), SETS):
        if [name, size, draw] not in (each[:3] for each in found):
            rows, test = drawn(folder, name, size, draw)
            additions = arms(model, rows, draw)
            for classifier, fit in CLASSIFIERS.items():
                for each in scores(fit, rows, additions, test, draw):
                    found.append([name, size, draw, classifier, *each])
            pd.DataFrame(found, columns=COLUMNS).to_csv(RESULTS, index=False)


def table():
    wide = pd.read_csv(RESULTS).pivot(index=KEYS[:-1], columns="arm")
    wide = (wide["accuracy"] - wide["control"]).assign(**{ALONE: wide["accuracy"][ALONE]})
    yield f"| Rows a label | Data | Classifier | {ALONE} | {' | '.join(ARMS)} |"
    yield "|--:|---|---|" + "--:|" * (1 + len(ARMS))

    def line(size, name, classifier, draws):
        gains = draws[list(ARMS)]
        halves = stats.t.ppf(0.975, len(draws) - 1) * gains.sem()
        cells = (f"{round(gains[a].mean(), 1) + 0:+.1f} ± {halves[a]:.1f}" for a in ARMS)
        figures = " | ".join([f"{draws[ALONE].mean():.1f}", *cells]).replace("-", "−")
        return f"| {size} | {name} | {classifier} | {figures} |"

    for size in SIZES:
        sized = wide.xs(size, level="rows")
        yield line(f"**{size}**", "**Mean**", "", sized.groupby("draw").mean())
        for name, classifier in product(SETS, CLASSIFIERS):
            draws = sized.xs((name, classifier), level=("data", "classifier"))
            yield line(size, name, classifier, draws)


if __name__ == "__main__":
    measure(Path(sys.argv[1]))
    publish("accuracy", list(table()))
