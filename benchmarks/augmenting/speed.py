"""Times ``augment`` with bert-base's real weights, because they decide how many passes it takes."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import bertgan
from benchmarks.augmenting.peers import MODEL
from benchmarks.baselines import pipeline_loop
from benchmarks.charts import publish
from benchmarks.workloads import everyday
from bertgan.adapters.huggingface.checkpoints import fetch

SHARE, TEXTS, COUNTS, ROUNDS = 0.1, everyday(255), (1, 8), 2


def main():
    model = bertgan.load(MODEL)
    with TemporaryDirectory() as folder:
        Path(folder, "bert").symlink_to(fetch(MODEL).folder)
        loop, facts = pipeline_loop(Path(folder), SHARE)

    def ours(count):
        return sum(map(len, model.augment(TEXTS, count, share=SHARE, seed=0, progress=False)))

    works = {"A loop over transformers' pipeline": lambda: loop() or facts["units"]}
    works |= {f"`augment -n {count}`": partial(ours, count) for count in COUNTS}
    rates = dict.fromkeys(works, 0.0)
    for name, work in [*works.items()] * ROUNDS:
        start = time.perf_counter()
        rates[name] = max(rates[name], work() / (time.perf_counter() - start))
    first = next(iter(rates.values()))
    lines = [f"| {name} | {rate:.1f} | {rate / first:.1f}× |" for name, rate in rates.items()]
    publish("augmenting-speed", ["| | Variants a second | Ratio |", "|---|--:|--:|", *lines])


if __name__ == "__main__":
    main()
