"""Whether ``augment`` keeps labels and protected spans, on the sentences of opinions.csv.

They are model-written and model-labelled. The column ``protected`` lists what must stay whole.
"""

import csv
from pathlib import Path

from transformers import pipeline

import bertgan
from benchmarks.charts import publish

CHECK = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
JUDGE = "nlptown/bert-base-multilingual-uncased-sentiment"
COUNT, SEED, EXAMPLES_EVERY = 3, 1, 25


def labels(judge, texts):
    """Positive if four or five stars are likelier than one or two."""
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
    counts = f"{len(pairs)} | {len(pairs) - len(new)} | {damaged}"
    return f"| {name} | {counts} | {same / len(pairs):.1%} | {kept / len(pairs):.1%} |"


def main():
    with Path(__file__).with_name("opinions.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    texts, model = [row["text"] for row in rows], bertgan.load()
    plain, checked = (model.augment(texts, COUNT, check=c, seed=SEED) for c in (None, CHECK))
    judge = pipeline("text-classification", JUDGE)
    for row, label in zip(rows, labels(judge, texts), strict=True):
        row["judged"] = label
    right = sum(row["label"] == row["judged"] for row in rows)
    publish(
        "augmenting",
        [
            "| | Texts | Unchanged or repeated | With a damaged span "
            "| Judged as its source is | Judged as the file labels it |",
            "|---|--:|--:|--:|--:|--:|",
            f"| The sentences themselves | {len(rows)} | | | | {right / len(rows):.1%} |",
            line("Variants", judge, rows, plain),
            line("Variants with `--check`", judge, rows, checked),
        ],
    )
    shown = zip(texts[::EXAMPLES_EVERY], checked[::EXAMPLES_EVERY], strict=True)
    examples = ["\n    ".join([text, *variants]) for text, variants in shown]
    publish("variants", ["```text", *examples, "```"])


if __name__ == "__main__":
    main()
