"""What a critic's selection gains over cooling the generator to the same diversity.

    python -m benchmarks.selection RUN...

Each RUN is a run of the preset `critic` that has its discriminator, and is named in the table by
its folder. What is drawn and scored is kept in that folder, so the command goes on after a stop.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bertgan
from benchmarks.captions import Captions, on_curve
from benchmarks.charts import BLUE, GREEN, GREY, ORANGE, publish

JUDGE, EMBEDDER = "openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2"
COOLER = 0.88, 0.76
MARKS = {"Critic, strength 1": BLUE, "Critic, its best": GREEN, "Likeliest (control)": ORANGE}


def figures(captions, texts):
    """Self-BLEU-4, test BLEU-4, the logarithm of the perplexity, and MAUVE."""
    file = captions.run / f"drawn/{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}.json"
    if not file.exists():
        found = bertgan.score(texts, "coco-test", tokens="treebank", judge=JUDGE).scores
        held_out = captions.inputs.text.references()["coco"]
        whole = bertgan.score(texts[: len(held_out)], {"held": held_out}, embedder=EMBEDDER).scores
        keys = "self_bleu_texygen", "bleu_texygen/coco-test"
        perplexity = np.log(found["perplexity_geometric"])
        file.write_text(json.dumps([*map(found.get, keys), perplexity, whole["mauve/held"]]))
    return np.array(json.loads(file.read_text()))


def measured(run):
    """The figures of the generator by temperature, and those of each way to select."""
    captions = Captions(run)
    config = captions.inputs.config
    count, copies = config.sampling.count, config.critic.candidates
    cooled = {t: captions.samples(t, count) for t in (config.sampling.temperature, *COOLER)}
    chosen = [captions.selected(copies, count, strength) for strength in (1, 1000)]
    chosen = dict(zip(MARKS, [*chosen, captions.likeliest(copies, count)], strict=True))
    return [{key: figures(captions, x) for key, x in sets.items()} for sets in (cooled, chosen)]


def lines(runs):
    yield (
        "| Generator | Samples | Self-BLEU-4 | BLEU-4 | Perplexity | MAUVE "
        "| BLEU-4 over cooling | Perplexity over cooling | MAUVE over cooling |"
    )
    yield "|---|---" + "|--:" * 7 + "|"
    for name, (cooled, chosen) in runs.items():
        usual = next(iter(cooled))
        for label, each in ({"Not selected": cooled[usual]} | chosen).items():
            gain = each - on_curve(cooled.values(), each[0])
            gains = f"{gain[1]:+.1f} | {np.expm1(gain[2]):+.0%} | {gain[3]:+.2f}"
            own = f"{each[0]:.1f} | {each[1]:.1f} | {np.exp(each[2]):.0f} | {each[3]:.2f}"
            first, last = ("", gains) if label in chosen else (name, "| |")
            yield f"| {first} | {label} | {own} | {last} |"


def chart(cooled, chosen):
    figure = Figure(figsize=(9, 3.6))
    panels = {"Test BLEU-4 (higher is better)": (1, float), "GPT-2 perplexity": (2, np.exp)}
    for axes, (title, (place, shown)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        points = {key: (each[0], shown(each[place])) for key, each in (cooled | chosen).items()}
        curve = np.transpose([points[temperature] for temperature in cooled])
        axes.plot(*curve, "o-", color=GREY, label="Cooling, by temperature")
        for key in cooled:
            axes.annotate(key, points[key], (5, 5), textcoords="offset points", color=GREY, size=8)
        for label, colour in MARKS.items():
            axes.plot(*points[label], "D", color=colour, label=label)
        axes.margins(0.1)
        axes.set(xlabel="Self-BLEU-4 (lower is more varied)", ylabel=title)
    figure.legend(handles=figure.axes[0].lines, loc="outside upper center", ncols=4)
    return figure


def main(*folders):
    runs = {folder.name: measured(folder) for folder in folders}
    publish("selection", list(lines(runs)), chart(*runs[folders[0].name]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
