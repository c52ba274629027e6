"""Set a run of the thesis preset beside the author's 20 trials, as Markdown tables.

Usage: python benchmarks/replication.py RUN_FOLDER

Exits with 1 if a training window is more than 4 SD from the published mean, or a score of 96
samples more than 3 SD. Scores are left out for a run with any other number of samples.
"""

import sys
from pathlib import Path

import numpy as np

from bertgan.storage.run_folder import RunFolder

# From the logs and samples of Longwill (2020). Curves: mean and SD over his 20 trials, of each
# window of 12 steps. Scores: mean and SD over sets of 96 of his samples.
CURVES = {
    "fake_mean_token_id": (
        [1567, 1634, 1699, 1757, 1823, 1862, 1909, 1930, 1949],
        [43, 30, 28, 29, 23, 23, 29, 24, 38],
    ),
    "discriminator_loss": (
        [1.248, 0.877, 0.649, 0.533, 0.475, 0.442, 0.419, 0.410, 0.397],
        [0.071, 0.145, 0.112, 0.091, 0.068, 0.044, 0.029, 0.029, 0.029],
    ),
    "mean_logit_real": (
        [-0.254, 0.154, 0.788, 1.293, 1.786, 2.197, 2.517, 2.689, 2.762],
        [0.217, 0.404, 0.437, 0.491, 0.597, 0.546, 0.407, 0.273, 0.225],
    ),
    "mean_logit_fake": (
        [-0.957, -2.305, -2.764, -2.870, -2.863, -2.806, -2.872, -2.912, -2.970],
        [0.240, 0.176, 0.147, 0.211, 0.208, 0.228, 0.208, 0.167, 0.122],
    ),
}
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
