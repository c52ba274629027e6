"""Fakes: masked inputs, filled in one pass of the generator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.layout import FRAME, TEXT, in_text
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.draw import perturbed
from bertgan.domain.text.batching import unpadded
from bertgan.domain.training.statistics import softmax
from bertgan.ports import Batch, Bools, Floats, Ints, Keys, Proposal, Writer

# A character has at most four bytes, so a cut leaves at most three tokens of it.
_MOST_STRAY = 3


@dataclass(frozen=True)
class Fakes:
    """Sentences drawn from a proposal, with what an estimator needs to know of the draw."""

    batch: Batch
    #: What the generator saw.
    inputs: Batch
    #: ``[sentences, sites]``
    sites: Ints
    #: ``[sentences, sites]``: which of them were masks, and so were drawn.
    drawn: Bools
    #: ``[sentences, sites]``
    keys: Keys
    proposal: Proposal
    #: ``[sentences, sites, candidates]``: the Gumbel-softmax sample whose argmax was drawn.
    soft: Floats
    temperature: float

    def again(self, keys: Keys) -> "Fakes":
        """Another draw from the same proposal."""
        return _draw(self.inputs, self.sites, self.drawn, self.proposal, keys, self.temperature)


def draw_fakes(
    inputs: Batch, mask: int, sites: Ints, proposal: Proposal, keys: Keys, temperature: float
) -> Fakes:
    """Fill all masks at once by straight-through Gumbel-softmax (Jang et al., 2017)."""
    drawn = np.take_along_axis(inputs.ids, sites, 1) == mask
    return _draw(
        inputs, sites, drawn & (sites < inputs.lengths[:, None]), proposal, keys, temperature
    )


def inner_sites(batch: Batch) -> Ints:
    """``[sentences, sites]``: the sites of the widest row's text, for every row."""
    return np.tile(np.arange(batch.ids.shape[1])[TEXT], (len(batch.ids), 1))


def mask_at_random(real: Batch, mask: int, stream: Stream, most: float = 1) -> Batch:
    """Mask a share of each sentence, drawn from (0, ``most``] as masked diffusion models do."""
    sentences, sites = np.arange(len(real.ids))[:, None], np.arange(real.ids.shape[1])
    lengths = real.lengths[:, None] - FRAME
    draws = np.where(in_text(real), stream.uniform(sentences, sites), 2)
    counts = np.ceil(most * stream.split("share").uniform(sentences) * lengths)
    return Batch(np.where(draws.argsort(1).argsort(1) < counts, mask, real.ids), real.lengths)


def could_be_real(
    tokenizer: Writer, encode: Callable[[Sequence[str]], list[list[int]]], fakes: Batch
) -> Bools:
    """Which fakes have no special token, and have the ids that ``encode`` gives their text."""
    rows = [_whole_characters(tokenizer, row[TEXT]) for row in unpadded(fakes)]
    again = encode([tokenizer.verbatim(ids) for ids in rows])
    return np.array([ids == list(same) for ids, same in zip(rows, again, strict=True)])


def _whole_characters(tokenizer: Writer, ids: list[int]) -> list[int]:
    """The ids, less a last space or part of a character. Cutting a real sentence leaves those."""
    for _ in range(_MOST_STRAY):
        if tokenizer.verbatim(ids).endswith((" ", "\ufffd")):
            ids = ids[:-1]
    return ids


def _draw(
    inputs: Batch,
    sites: Ints,
    drawn: Bools,
    proposal: Proposal,
    keys: Keys,
    temperature: float,
) -> Fakes:
    noisy = perturbed(proposal.log_probs, proposal.candidates.astype(np.int32), keys, 1)
    scores = noisy / temperature  # [sentences, sites, candidates]
    tokens = np.take_along_axis(proposal.candidates, scores.argmax(-1, keepdims=True), -1)[..., 0]
    ids = inputs.ids.copy()
    np.put_along_axis(ids, sites, np.where(drawn, tokens, np.take_along_axis(ids, sites, 1)), 1)
    batch = Batch(ids, inputs.lengths)
    return Fakes(batch, inputs, sites, drawn, keys, proposal, softmax(scores), temperature)
