"""Captions in six passes, against one pass for each token at the same diversity.

    python -m benchmarks.lanes RUN

RUN is a run of the preset `critic` that has its generator.
"""

import sys
from pathlib import Path

from benchmarks.captions import Captions, cells, heading
from benchmarks.charts import publish

PASSES = 6


def lines(captions):
    cooled = captions.cooled()
    yield heading("Sampler", "Passes")
    yield f"| `ancestral` | One for each token | {cells(next(iter(cooled.values())))} |"
    for sampler in "lanes", "ancestral":
        figures = captions.figures(captions.hurried(sampler, PASSES))
        yield f"| `{sampler}` | {PASSES} | {cells(figures, cooled)} |"


if __name__ == "__main__":
    publish("lanes", list(lines(Captions(Path(sys.argv[1])))))
