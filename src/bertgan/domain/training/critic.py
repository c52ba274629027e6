"""Training a discriminator alone, to tell a fixed generator's samples from real text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bertgan.domain.layout import in_text
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import Drawer
from bertgan.domain.sampling.state import Row
from bertgan.domain.text.batching import pad, unpadded
from bertgan.domain.text.splits import Rows
from bertgan.domain.training.adversary import Labels, terms
from bertgan.domain.training.fakes import mask_at_random
from bertgan.domain.training.loop import Step
from bertgan.domain.training.schedules import Schedule
from bertgan.domain.training.statistics import (
    accuracy,
    auc,
    calibration_error,
    cross_entropies,
    cross_entropy,
)
from bertgan.errors import BertganError
from bertgan.ports import Batch, Discriminator, Floats, Progress, Term, Update, Vocabulary

# A sentence that is nearly all refilled in one pass is too easy to spot.
_MOST_REFILLED = 0.5


@dataclass(frozen=True)
class Critic:
    """First it learns to spot refilled tokens (Clark et al., 2020), and then whole samples."""

    discriminator: Discriminator
    #: Draws all of a row's free sites in one pass of the generator.
    refill: Drawer
    real: Rows
    fakes: Rows
    #: Real sentences and samples that are never trained on. Either may be empty.
    held_out: tuple[Rows, Rows]
    token_epochs: int
    epochs: int
    batch_size: int
    update: Update
    dropout: bool
    vocabulary: Vocabulary
    stream: Stream
    schedule: Schedule

    def run(self, progress: Progress, done: int = 0) -> Iterator[dict[str, object]]:
        """Yield a record of each step after ``done``. The last one holds the validation."""
        first, total = len(self._originals), len(self._originals) + len(self._pairs)
        progress("critic", done, total)
        for number in range(done + 1, total + 1):
            if number <= first:
                figures = self._on_tokens(number)
            else:
                figures = self._on_sentences(number - first)
            record = checked(number, figures)
            if number == total and all(self.held_out):
                record["validation"] = self._validation()
            progress("critic", number, total)
            yield record

    @cached_property
    def _originals(self) -> list[Batch]:
        draws = (self.stream.split(f"tokens/{epoch}") for epoch in range(self.token_epochs))
        return [batch for each in draws for batch in self._dealt(self.real, len(self.real), each)]

    @cached_property
    def _pairs(self) -> list[tuple[Batch, Batch]]:
        """An epoch has every sample once. Like lengths meet, so that length tells nothing."""
        pairs: list[tuple[Batch, Batch]] = []
        for epoch in range(self.epochs):
            stream, count = self.stream.split(f"sentences/{epoch}"), len(self.fakes)
            real, fakes = (self._dealt(rows, count, stream) for rows in (self.real, self.fakes))
            pairs += zip(real, fakes, strict=True)
        return pairs

    def _dealt(self, rows: Rows, count: int, stream: Stream) -> list[Batch]:
        """Batches of ``count`` rows in all. Their order of lengths depends only on the stream."""
        chosen = np.resize(stream.split("rows").permutation(len(rows)), count)
        ordered, size = sorted((rows[index] for index in chosen.tolist()), key=len), self.batch_size
        firsts = size * stream.split("batches").permutation(-(-count // size))
        return [pad(ordered[first : first + size], self.vocabulary.pad) for first in firsts]

    def _on_tokens(self, number: int) -> dict[str, float]:
        step, real = self._step("tokens", number, self._originals), self._originals[number - 1]
        stream, mask = step.stream.split(f"refill/{number}"), self.vocabulary.mask
        rows = [
            Row(ids, {site: 0 for site, token in enumerate(ids) if token == mask}, (index,))
            for index, ids in enumerate(
                unpadded(mask_at_random(real, mask, stream, _MOST_REFILLED))
            )
        ]
        mixed = pad([drawn.ids for drawn in self.refill(rows, stream)], self.vocabulary.pad)
        inner = in_text(real)
        # A token that is drawn as it was counts as real.
        labels, weights = (mixed.ids == real.ids).astype(float), inner / inner.sum()
        [logits] = self._learn([Term(mixed, cross_entropies, labels, weights=weights)], step)
        return {"token_loss": float((weights * cross_entropies(logits, labels)).sum())}

    def _on_sentences(self, number: int) -> dict[str, float]:
        step = self._step("sentences", number, self._pairs)
        real, fake = self._learn(terms(*self._pairs[number - 1], Labels(1.0, 0.0)), step)
        return {"discriminator_loss": cross_entropy(real, 1) + cross_entropy(fake, 0)}

    def _step(self, part: str, number: int, steps: Sequence[object]) -> Step:
        stream = self.stream.split(part)
        return Step(number, len(steps), self.vocabulary, stream, self.dropout, self.schedule)

    def _learn(self, loss: Sequence[Term], step: Step) -> list[Floats]:
        update, dropout = step.scheduled(self.update), step.dropout("discriminator")
        return self.discriminator.step(loss, update, dropout=dropout)

    def _validation(self) -> dict[str, float]:
        count, stream = min(map(len, self.held_out)), self.stream.split("validation")
        real, fake = (
            np.concatenate([self.discriminator.score(b) for b in self._dealt(rows, count, stream)])
            for rows in self.held_out
        )
        return separation(real, fake)


def checked(number: int, figures: dict[str, float]) -> dict[str, object]:
    """A step's record, unless training has diverged."""
    if not np.isfinite(list(figures.values())).all():
        raise BertganError(
            f"The discriminator diverged at step {number}. Lower training.discriminator.rate."
        )
    return {"step": number, **figures}


def separation(real: Floats, fake: Floats) -> dict[str, float]:
    """How well the logits tell as many real texts from fakes."""
    return {
        "pairs": len(real),
        "accuracy": accuracy(real, fake),
        "auc": auc(real, fake),
        "calibration_error": calibration_error(real, fake),
    }
