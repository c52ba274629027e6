"""How far each rounded model's predictions are from float32's, with bert-base's own weights.

python -m benchmarks.rounding
"""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import log_softmax

from benchmarks import peers
from benchmarks.charts import publish
from benchmarks.workloads import LENGTH, TOKENS, loaded
from bertgan.adapters.progress import silent
from bertgan.backends.torch.devices import has_bfloat16
from bertgan.config import configure
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.ports.text import Batch
from bertgan.services.drawing.sampling import Sampling

MODEL, SEED, COUNT = "google-bert/bert-base-uncased", 2032, 6
# The inputs of the first sample calibrate OpenVINO, and those of the others are measured.
CALIBRATING, MEASURED = slice(1), slice(1, None)


@dataclass
class Watched:
    """Samples, and notes each step's masked ids and sites."""

    sampler: object
    inputs: list = field(default_factory=list)

    def run(self, plan, chains, first, stop):
        for step in range(first, stop):
            [phase] = plan.between(step, step + 1)
            sites, ids = phase.sites[:, 0], chains.ids.copy()
            ids[np.nonzero(sites >= 0)[0], sites[sites >= 0]] = plan.mask
            self.inputs.append((ids, sites))
            chains = self.sampler.run(plan, chains, step, step + 1)
        return chains


def ours(precision):
    sampler = loaded(MODEL, "torch", precision).sampler

    def log_probs(inputs):
        ids, sites = inputs.values()
        batch, every = Batch(ids, np.full(len(ids), ids.shape[1])), np.arange(TOKENS)
        return sampler.propose(batch, sites, 0, include=np.tile(every, (*sites.shape, 1))).log_probs

    return log_probs


def lines(folder):
    model = loaded(MODEL, "torch")
    watched, settings = Watched(model.sampler), configure({"sampling.length": LENGTH}).sampling
    source = Sampling.of(model, settings).source(watched, Lengths([LENGTH]))
    list(source.blocks(Stream(SEED), range(COUNT), "", silent))
    (folder / "bert").symlink_to(model.checkpoint.folder)
    peers.export(folder)

    def inputs(rows):
        return [
            {"ids": ids[rows], "sites": s[rows].clip(0).astype(int)} for ids, s in watched.inputs
        ]

    def predictions(read):
        steps = zip(inputs(MEASURED), watched.inputs, strict=True)
        return np.concatenate([log_softmax(read(x), -1)[s[MEASURED] >= 0] for x, (_, s) in steps])

    exact = predictions(ours("float32"))
    yield f"| At {len(exact):,} sites | Mean KL from float32, nats | Median | 99th percentile |"
    yield "|---|--:|--:|--:|"
    for precision in ["bfloat16"] * has_bfloat16() + ["int8"]:
        readers = {"bertgan": ours(precision)} | {
            label: runtime(folder, precision, inputs(CALIBRATING))(1)
            for runtime, label in peers.LABELS.items()
            if (runtime, precision) in peers.WAYS
        }
        for name, read in readers.items():
            found = (np.exp(exact) * (exact - predictions(read))).sum(-1)
            figures = found.mean(), np.median(found), np.quantile(found, 0.99)
            yield f"| {name}, {precision} | " + " | ".join(f"{x:.4f}" for x in figures) + " |"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        publish("rounding", list(lines(Path(scratch))))
