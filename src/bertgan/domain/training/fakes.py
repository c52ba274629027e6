"""Fakes: masked sentences that the generator fills in one forward pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bertgan.domain.layout import FRAME, TEXT, in_text
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import gumbel_scores
from bertgan.domain.text.batching import unpadded
from bertgan.domain.training.statistics import softmax
from bertgan.ports.sampler import Proposal
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys, Writer

# A character has at most four bytes, so truncation leaves at most three byte tokens of it.
_MOST_STRAY = 3


@dataclass(frozen=True)
class Fakes:
    """A batch whose masks are all filled at once, by Gumbel-softmax (Jang et al., 2017)."""

    #: The masked sentences that the generator read.
    inputs: Batch
    #: The id of the mask token.
    mask: int
    #: ``[sentences, sites]``: the positions at which ``proposal`` has candidates.
    sites: Ints
    proposal: Proposal
    #: ``[sentences, sites]``: the random key of each site's Gumbel noise.
    keys: Keys
    temperature: float

    @cached_property
    def drawn(self) -> Bools:
        """``[sentences, sites]``: which sites were masks, and so were drawn."""
        masks = (self.inputs.ids == self.mask) & in_text(self.inputs)
        return np.take_along_axis(masks, self.sites, 1)

    @cached_property
    def soft(self) -> Floats:
        """``[sentences, sites, candidates]``: the Gumbel-softmax sample whose argmax is drawn."""
        candidates = self.proposal.candidates.astype(np.int32)
        noisy = gumbel_scores(self.proposal.log_probs, candidates, self.keys, 1)
        return softmax(noisy / self.temperature)

    @cached_property
    def batch(self) -> Batch:
        """The inputs, with each mask replaced by its sampled token."""
        best, ids = self.soft.argmax(-1, keepdims=True), self.inputs.ids.copy()
        tokens = np.take_along_axis(self.proposal.candidates, best, -1)[..., 0]
        ids[self.drawn.nonzero()[0], self.sites[self.drawn]] = tokens[self.drawn]
        return Batch(ids, self.inputs.lengths)

    def diversity(self, real: Batch) -> float:
        """Return (distinct tokens drawn) / (distinct real tokens at the same sites)."""
        ours, theirs = (np.take_along_axis(b.ids, self.sites, 1) for b in (self.batch, real))
        return len(np.unique(ours[self.drawn])) / len(np.unique(theirs[self.drawn]))


def inner_sites(batch: Batch) -> Ints:
    """Return ``[sentences, sites]``: every position of the batch but the first and the last."""
    return np.tile(np.arange(batch.ids.shape[1])[TEXT], (len(batch.ids), 1))


def mask_at_random(real: Batch, mask: int, stream: Stream, most: float = 1) -> Batch:
    """Mask a fraction of each sentence that is uniform in (0, ``most``], as in masked diffusion."""
    sentences, sites = np.arange(len(real.ids))[:, None], np.arange(real.ids.shape[1])
    lengths = real.lengths[:, None] - FRAME
    draws = np.where(in_text(real), stream.uniform(sentences, sites), 2)
    counts = np.ceil(most * stream.split("share").uniform(sentences) * lengths)
    return Batch(np.where(draws.argsort(1).argsort(1) < counts, mask, real.ids), real.lengths)


def could_be_real(
    tokenizer: Writer, encode: Callable[[Sequence[str]], list[list[int]]], fakes: Batch
) -> Bools:
    """Return which fakes have no special token, and keep their ids if decoded and encoded again."""
    rows = [_whole_characters(tokenizer, row[TEXT]) for row in unpadded(fakes)]
    again = encode([tokenizer.verbatim(ids) for ids in rows])
    return np.array([ids == list(same) for ids, same in zip(rows, again, strict=True)])


def _whole_characters(tokenizer: Writer, ids: list[int]) -> list[int]:
    """Drop a trailing space or partial character, which a truncated real sentence may also have."""
    for _ in range(_MOST_STRAY):
        if tokenizer.verbatim(ids).endswith((" ", "\ufffd")):
            ids = ids[:-1]
    return ids
