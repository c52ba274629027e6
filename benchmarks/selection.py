"""What a critic's selection gains over cooling the generator to the same diversity.

    python -m benchmarks.selection RUN...

Each RUN is a run of the preset `critic` that has its discriminator, and is named in the table by
its folder. The chart is of the first.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.captions import Captions, cells, heading
from benchmarks.charts import BLUE, GREEN, GREY, ORANGE, publish

MARKS = {"Resampled by the critic": BLUE, "The critic's best": GREEN, "The likeliest": ORANGE}


def measured(captions):
    """The figures of the generator by temperature, and those of each way to select."""
    likelihoods = [each.log_probs.sum() for each in captions.candidates]
    sets = captions.resampled(), captions.best(captions.logits), captions.best(likelihoods)
    chosen = (captions.figures(captions.texts(drawn)) for drawn in sets)
    return captions.cooled(), dict(zip(MARKS, chosen, strict=True))


def lines(runs):
    yield heading("Generator", "Samples")
    for name, (cooled, chosen) in runs.items():
        yield f"| {name} | Not selected | {cells(next(iter(cooled.values())))} |"
        yield from (f"| | {label} | {cells(each, cooled)} |" for label, each in chosen.items())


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
    runs = {folder.name: measured(Captions(folder)) for folder in folders}
    first, (cooled, chosen) = Captions(folders[0]), runs[folders[0].name]
    real = cells(first.figures(first.real()), cooled)
    last = f"| None | Training captions, against {folders[0].name} | {real} |"
    publish("selection", [*lines(runs), last], chart(cooled, chosen))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
