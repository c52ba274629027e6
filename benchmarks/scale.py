"""Time and peak memory of ``bertgan score`` on large files of 40-word lines."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.charts import publish
from benchmarks.workloads import LENGTH, sentences


def measure(count, folder):
    samples, references = folder / "samples.txt", folder / "references.txt"
    for seed, path in enumerate([samples, references]):
        path.write_text("\n".join(sentences(count, LENGTH, seed)))
    start = time.perf_counter()
    command = [sys.executable, "-m", "bertgan", "score", samples, "--ref", references]
    subprocess.run(command, check=True, capture_output=True)
    # The largest of any child so far, in KiB on Linux.
    peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return f"| {count:,} | {time.perf_counter() - start:.1f} s | {peak / 1e9:.2f} GB |"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rows = [measure(count, Path(folder)) for count in (10_000, 100_000)]
    publish("scale", ["| Samples, and references | Time | Memory |", "|--:|--:|--:|", *rows])
