"""What variants do to a classifier that has few rows, beside copies of those rows.

python -m benchmarks.augmenting.accuracy FOLDER

The folder holds the files of ``SETS``, with a header, each row's text, and then its label.
Results are added to ``accuracy.csv`` as they come, so a stopped run goes on.
"""

import csv
import random
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from scipy import stats

import bertgan
from benchmarks.augmenting import classifiers, peers
from benchmarks.charts import publish

SETS = {"Banking77": "banking77-{}.csv", "TREC": "trec-{}.tsv", "SST-2": "sst2-{}.tsv"}
SIZES, DRAWS, COUNT, MOST_LABELS = (5, 20), 5, 8, 20
CLASSIFIERS = {
    "TF-IDF": classifiers.tf_idf,
    "MiniLM": classifiers.frozen,
    "BERT-Tiny": classifiers.tuned,
}
COPIES, PLAIN, LABELS = "Copies", "`augment`", "With labels"
ARMS = PLAIN, LABELS, "Deletion", "Fill-mask"
KEYS = ["data", "rows", "draw", "classifier", "arm"]
RESULTS = Path(__file__).with_name("accuracy.csv")


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        tabs = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
        return [(text, label) for text, label in csv.reader(file, **tabs)][1:]


def drawn(folder, name, size, draw):
    """So many rows of each label, and those labels' test rows. Smaller draws are in larger ones."""
    training, test = (read(folder / SETS[name].format(part)) for part in ("train", "test"))
    rng, labels = random.Random(f"{name}/{draw}"), sorted({label for _, label in training})
    labels = rng.sample(labels, min(len(labels), MOST_LABELS))
    groups = (rng.sample([row for row in training if row[1] == x], max(SIZES)) for x in labels)
    return [row for each in groups for row in each[:size]], [
        row for row in test if row[1] in labels
    ]


def arms(model, rows, seed):
    """For each arm, the texts that it adds for each row."""
    frame = pd.DataFrame(rows, columns=["text", "label"])

    def variants(**labels):
        found = model.augment(frame, COUNT, seed=seed, progress=False, **labels)["text"]
        return [found[found.index == row].tolist() for row in frame.index]

    return {
        COPIES: [[text] * COUNT for text, _ in rows],
        PLAIN: variants(),
        LABELS: variants(label_column="label"),
        "Deletion": [peers.deletion(text, COUNT) for text, _ in rows],
        "Fill-mask": [peers.fill_mask(text, COUNT) for text, _ in rows],
    }


def measure(folder):
    model = bertgan.load()
    found = pd.read_csv(RESULTS).to_numpy().tolist() if RESULTS.exists() else []
    for size, draw, name in product(SIZES, range(DRAWS), SETS):
        if [name, size, draw] not in (each[:3] for each in found):
            rows, test = drawn(folder, name, size, draw)
            pairs = product(CLASSIFIERS.items(), arms(model, rows, draw).items())
            for (classifier, fit), (arm, added) in pairs:
                accuracy = round(100 * fit(rows, added, test, draw), 2)
                found.append([name, size, draw, classifier, arm, accuracy])
            pd.DataFrame(found, columns=[*KEYS, "accuracy"]).to_csv(RESULTS, index=False)


def table():
    wide = pd.read_csv(RESULTS).pivot(index=KEYS[:-1], columns="arm", values="accuracy")
    yield f"| Rows a label | Data | Classifier | {COPIES} | {' | '.join(ARMS)} |"
    yield "|--:|---|---|" + "--:|" * (1 + len(ARMS))

    def line(size, name, classifier, draws):
        gains = draws[list(ARMS)].sub(draws[COPIES], axis=0)
        halves = stats.t.ppf(0.975, len(draws) - 1) * gains.sem()
        cells = (f"{round(gains[a].mean(), 1) + 0:+.1f} ± {halves[a]:.1f}" for a in ARMS)
        figures = " | ".join([f"{draws[COPIES].mean():.1f}", *cells]).replace("-", "−")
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
