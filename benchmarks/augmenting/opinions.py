"""Measures whether ``augment`` keeps labels and protected spans, on two files of opinions.

The files are model-written and model-labelled. The column ``protected`` lists what must not change.
"""

import csv
from pathlib import Path

from transformers import pipeline

import bertgan
from benchmarks.charts import publish

CHECK = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
JUDGE = "nlptown/bert-base-multilingual-uncased-sentiment"
COUNT, SEED, EXAMPLES_EVERY = 3, 2, 25
FILES = {"opinions.csv": "Test sentences", "opinions-tuning.csv": "Tuning sentences"}


def labels(judge, texts):
    """A text is positive if four or five stars are likelier than one or two."""
    found = judge(texts, top_k=None, batch_size=32)
    stars = [{int(each["label"][0]): each["score"] for each in scores} for scores in found]
    return ["positive" if p[4] + p[5] > p[1] + p[2] else "negative" for p in stars]


def line(name, judge, rows, lists):
    pairs = [(row, text) for row, texts in zip(rows, lists, strict=True) for text in texts]
    judged = labels(judge, [text for _, text in pairs])
    kept = sum(row["label"] == label for (row, _), label in zip(pairs, judged, strict=True))
    same = sum(row["judged"] == label for (row, _), label in zip(pairs, judged, strict=True))
    new = {
        (row["text"], text.lower()) for row, text in pairs if text.lower() != row["text"].lower()
    }
    damaged = sum(
        any(text.count(span) != row["text"].count(span) for span in row["protected"].split("|"))
        for row, text in pairs
        if row["protected"]
    )
    covered = sum(map(bool, lists))
    counts = f"{len(pairs)} | {covered} | {len(pairs) - len(new)} | {damaged}"
    return f"| {name} | {counts} | {same / len(pairs):.1%} | {kept / len(pairs):.1%} |"


def measure(file, model, judge):
    """Returns the table's lines for one file, and the file's texts with their variants."""
    with Path(__file__).with_name(file).open(encoding="utf-8", newline="") as opened:
        rows = list(csv.DictReader(opened))
    texts = [row["text"] for row in rows]
    plain, checked = (model.augment(texts, COUNT, check=c, seed=SEED) for c in (None, CHECK))
    for row, label in zip(rows, labels(judge, texts), strict=True):
        row["judged"] = label
    right = sum(row["label"] == row["judged"] for row in rows)
    lines = [
        f"| **{FILES[file]}** | {len(rows)} | | | | | {right / len(rows):.1%} |",
        line("Their variants", judge, rows, plain),
        line("With `--check`", judge, rows, checked),
    ]
    return lines, list(zip(texts, plain, strict=True))


def main():
    model, judge = bertgan.load(precision="float32"), pipeline("text-classification", JUDGE)
    (test, shown), (tuning, _) = (measure(file, model, judge) for file in FILES)
    heading = (
        "| | Texts | Sentences with a variant | Unchanged or repeated | With a damaged span "
        "| Judged as its source is | Judged as the file labels it |"
    )
    publish("augmenting", [heading, "|---|--:|--:|--:|--:|--:|--:|", *test, *tuning])
    examples = ["\n    ".join([text, *variants]) for text, variants in shown[::EXAMPLES_EVERY]]
    publish("variants", ["```text", *examples, "```"])


if __name__ == "__main__":
    main()
