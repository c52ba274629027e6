"""Helpers for objectives that compute their gradient from the model's candidate tokens."""

from dataclasses import replace

import numpy as np

from bertgan.domain.rows import at_sites
from bertgan.ports import Generator
from bertgan.ports.generator import LogProbs
from bertgan.ports.rows import Rows
from bertgan.ports.sampler import Proposal
from bertgan.ports.text import Batch, Bools, Floats, Ints


def propose(
    generator: Generator,
    batch: Batch,
    sites: Ints,
    top_k: int,
    *,
    include: Ints | None = None,
    dropout: int | None = None,
    keep: bool = True,
) -> Proposal:
    """Run the model once, and return its candidates at ``sites``.

    If ``keep``, the forward pass is saved for back-propagation.
    """
    rows, inside = at_sites(batch, sites, include)
    found = generator.log_probs(rows := replace(rows, dropout=dropout), top_k, keep)
    handle = replace(rows, targets=found.candidates, kept=found.kept), inside
    return replace(by_sentence(found, inside), handle=handle)


def by_sentence(found: LogProbs, inside: Bools) -> Proposal:
    """Reshape the results to ``[sentences, sites]``. Padding repeats the previous site's result."""
    nearest = (inside.cumsum() - 1).reshape(inside.shape)
    return Proposal(found.candidates[nearest], found.values[nearest])


def with_gradient(proposal: Proposal, gradient: Floats) -> Rows:
    """Return rows whose loss has this gradient with respect to ``proposal.log_probs``."""
    rows: Rows = proposal.handle[0]
    return replace(rows, weights=-np.asarray(gradient, np.float32)[proposal.handle[1]])
