"""Set a run of the thesis preset beside the author's 20 trials, as Markdown tables.

Usage: python benchmarks/replication.py RUN_FOLDER

Exits with 1 if a training window is more than 4 SD from the published mean, or a score of 96
samples more than 3 SD. Scores are left out for a run with any other number of samples.
"""

import sys
from pathlib import Path

import numpy as np

from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.thesis.published import CURVES

# Mean and SD over sets of 96 of Longwill's (2020) samples.
SCORES = {
    "bleu/tbc": {"before": (7.8, 1.2), "after": (11.4, 1.2)},
    "bleu/wiki103": {"before": (9.0, 0.8), "after": (9.6, 0.9)},
    "punctuation": {"before": (0.225, 0.014), "after": (0.186, 0.011)},
    "unique2/self": {"before": (80.6, 1.1), "after": (77.3, 1.7)},
}


def curve_rows(run):
    records = run.training()
    for name, (means, sds) in CURVES.items():
        ours = np.reshape([record[name] for record in records], (9, 12)).mean(1)
        for window, figures in enumerate(zip(ours, means, sds, strict=True)):
            yield name, f"{12 * window + 1} to {12 * window + 12}", *figures


def score_rows(run):
    for name, stages in SCORES.items():
        for stage, published in stages.items():
            words = " ".join(run.samples(stage)).split()
            punctuation = np.mean([not any(map(str.isalnum, word)) for word in words])
            scores = run.evaluations()[stage].scores | {"punctuation": punctuation}
            yield name, stage, scores[name], *published


def show(heading, rows, limit):
    """Print a table, and return whether all its rows are within ``limit`` SD."""
    print(f"| Figure | {heading} | Ours | Published | Distance, SD |\n|---|---|--:|--:|--:|")
    distances = []
    for name, when, ours, mean, sd in rows:
        distances.append((ours - mean) / sd)
        print(f"| `{name}` | {when} | {ours:.4g} | {mean} ± {sd} | {distances[-1]:+.1f} |")
    print(f"\nLargest distance: {np.abs(distances).max():.1f} SD, of {limit} allowed.\n")
    return np.abs(distances).max() <= limit


if __name__ == "__main__":
    run = RunFolder(Path(sys.argv[1]))
    close = show("Steps", curve_rows(run), limit=4)
    if len(run.samples("after")) == 96:
        close &= show("Stage", score_rows(run), limit=3)
    sys.exit(0 if close else 1)
