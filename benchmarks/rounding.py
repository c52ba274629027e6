"""How far int8's predictions are from float32's, on the inputs that `sweep` gives bert-base.

python -m benchmarks.rounding
"""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.charts import publish
from bertgan.adapters.progress import silent
from bertgan.config import configure
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.ports import Batch
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.loaded import LoadedModel

SEED, COUNT, LENGTH = 2032, 6, 40


@dataclass
class Compared:
    """Samples in int8, and notes each redrawn site's KL divergence from float32."""

    exact: object
    rough: object
    divergences: list = field(default_factory=list)

    def run(self, plan, chains, first, stop):
        for step in range(first, stop):
            [phase] = plan.between(step, step + 1)
            sites, ids = phase.sites[:, 0], chains.ids.copy()
            ids[np.nonzero(sites >= 0)[0], sites[sites >= 0]] = plan.mask
            every = np.tile(np.arange(len(plan.allowed)), (*sites.shape, 1))
            inputs = Batch(ids, plan.start.lengths), sites.clip(0), 0
            p, q = (m.propose(*inputs, include=every).log_probs for m in (self.exact, self.rough))
            self.divergences += (np.exp(p) * (p - q)).sum(-1)[sites >= 0].tolist()
            chains = self.rough.run(plan, chains, step, step + 1)
        return chains


def main():
    exact, rough = (
        LoadedModel(configure({"precision": p, "device": "cpu"})) for p in ("float32", "int8")
    )
    both, settings = (
        Compared(exact.sampler, rough.sampler),
        configure({"sampling.length": 40}).sampling,
    )
    source = Sampling.of(rough, settings).source(both, Lengths([LENGTH]))
    list(source.blocks(Stream(SEED), range(COUNT), "", silent))
    found = both.divergences
    publish(
        "rounding",
        [
            "| Sites | Mean KL from float32, nats | Median | 99th percentile |\n|--:|--:|--:|--:|",
            f"| {len(found):,} | {np.mean(found):.4f} | {np.median(found):.4f} "
            f"| {np.quantile(found, 0.99):.3f} |",
        ],
    )


if __name__ == "__main__":
    main()
