"""Training a discriminator alone, on real text and a frozen generator's samples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bertgan.domain.layout import in_text
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import RowSampler
from bertgan.domain.sampling.state import Row
from bertgan.domain.text.batching import pad, unpadded
from bertgan.domain.text.splits import Sentences
from bertgan.domain.training.adversary import Labels, terms
from bertgan.domain.training.critic import Critic, Phase, separation
from bertgan.domain.training.fakes import mask_at_random
from bertgan.domain.training.loop import Step
from bertgan.domain.training.statistics import (
    cross_entropies,
    cross_entropy,
)
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.text import Batch, Vocabulary

# A sentence that is nearly all refilled in one pass is too easy to spot.
_MOST_REFILLED = 0.5


@dataclass(frozen=True)
class RealAndSampled:
    """Trains first on replaced-token detection (Clark et al., 2020), and then on whole samples."""

    #: The sampler that draws all of a row's free sites in one pass of the generator.
    refill: RowSampler
    real: Sentences
    fakes: Sentences
    #: Real sentences and samples that are never trained on. Either list may be empty.
    held_out: tuple[Sentences, Sentences]
    token_epochs: int
    epochs: int
    batch_size: int
    vocabulary: Vocabulary
    stream: Stream

    def phases(self) -> list[Phase]:
        tokens = Phase("tokens", len(self._originals), self._on_tokens)
        return [tokens, Phase("sentences", len(self._pairs), self._on_sentences)]

    def validation(self, discriminator: Discriminator) -> dict[str, float]:
        if not (count := min(map(len, self.held_out))):
            return {}
        dealt = (
            self._dealt(rows, count, self.stream.split("validation")) for rows in self.held_out
        )
        return separation(*(np.concatenate(list(map(discriminator.score, each))) for each in dealt))

    @cached_property
    def _originals(self) -> list[Batch]:
        draws = (self.stream.split(f"tokens/{epoch}") for epoch in range(self.token_epochs))
        return [batch for each in draws for batch in self._dealt(self.real, len(self.real), each)]

    @cached_property
    def _pairs(self) -> list[tuple[Batch, Batch]]:
        """Every epoch's pairs of a real batch and a fake batch.

        An epoch has every sample once. A pair has similar lengths, so length does not reveal the
        label.
        """
        pairs: list[tuple[Batch, Batch]] = []
        for epoch in range(self.epochs):
            stream, count = self.stream.split(f"sentences/{epoch}"), len(self.fakes)
            real, fakes = (self._dealt(rows, count, stream) for rows in (self.real, self.fakes))
            pairs += zip(real, fakes, strict=True)
        return pairs

    def _dealt(self, rows: Sentences, count: int, stream: Stream) -> list[Batch]:
        """Put ``count`` rows into batches by length, in an order that only the stream decides."""
        chosen = np.resize(stream.split("rows").permutation(len(rows)), count)
        ordered, size = sorted((rows[index] for index in chosen.tolist()), key=len), self.batch_size
        firsts = size * stream.split("batches").permutation(-(-count // size))
        return [pad(ordered[first : first + size], self.vocabulary.pad) for first in firsts]

    def _on_tokens(self, critic: Critic, step: Step) -> dict[str, float]:
        real = self._originals[step.number - 1]
        stream, mask = step.stream.split(f"refill/{step.number}"), self.vocabulary.mask
        rows = [
            Row(ids, {site: 0 for site, token in enumerate(ids) if token == mask}, (index,))
            for index, ids in enumerate(
                unpadded(mask_at_random(real, mask, stream, _MOST_REFILLED))
            )
        ]
        mixed = pad([drawn.ids for drawn in self.refill(rows, stream)], self.vocabulary.pad)
        inner = in_text(real)
        # A sampled token that equals the original is labelled real.
        labels, weights = (mixed.ids == real.ids).astype(float), inner / inner.sum()
        [logits] = critic.learn([Term(mixed, cross_entropies, labels, weights=weights)], step)
        return {"token_loss": float((weights * cross_entropies(logits, labels)).sum())}

    def _on_sentences(self, critic: Critic, step: Step) -> dict[str, float]:
        real, fake = critic.learn(terms(*self._pairs[step.number - 1], Labels(1.0, 0.0)), step)
        return {"discriminator_loss": cross_entropy(real, 1) + cross_entropy(fake, 0)}
