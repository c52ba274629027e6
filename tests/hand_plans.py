"""Plans made without the domain's samplers, for testing a backend alone."""

import numpy as np

from bertgan.ports.sampler import Chains, Cut, Phase, Plan
from bertgan.ports.text import Batch
from tests.toys import BERT_TOKENS, MASK, PAD


def plan_of(lengths, steps=6, sites=1, top_ks=(3,)):
    """Rows of masks of these lengths, redrawn in turn, with ``steps`` steps for each top-k."""
    lengths, rng = np.array(lengths), np.random.default_rng(0)
    ids = np.where(np.arange(lengths.max()) < lengths[:, None], MASK, PAD)
    turns = np.arange(steps * sites).reshape(1, steps, sites) % lengths[:, None, None]
    turns = np.where(np.arange(sites) < lengths[:, None, None], turns, -1)
    phases = tuple(
        Phase(turns, rng.integers(2**31, size=turns.shape, dtype=np.int32), np.ones(steps), cut)
        for cut in (top_k and Cut(top_k) for top_k in top_ks)
    )
    return Plan(Batch(ids, lengths), MASK, np.arange(len(BERT_TOKENS)) > MASK, phases)


def run(sampler, plan, first=0, stop=None):
    """The ids after some of the plan's steps, or all."""
    chains = Chains(plan.start.ids, np.zeros(plan.start.ids.shape, np.float32))
    return sampler.run(plan, chains, first, plan.steps if stop is None else stop).ids.tolist()
