"""Validation on held-out sentences, at the end of each epoch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.bound import per_token
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import Runner
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.text.batching import pad
from bertgan.domain.training.mlm import masked
from bertgan.domain.training.statistics import accuracy, auc
from bertgan.ports import Discriminator, Generator, Sampler
from bertgan.ports.store import Progress
from bertgan.ports.text import Batch, Floats


@dataclass(frozen=True)
class HeldOutLoss:
    """Measures the masked-LM loss and the perplexity bound, with the same masks in every epoch."""

    mask: int
    stream: Stream

    def __call__(
        self, generator: Generator, batches: Sequence[Batch], epoch: int, progress: Progress
    ) -> dict[str, float]:
        losses = np.concatenate([self._losses(generator, *each) for each in enumerate(batches)])
        lengths = np.concatenate([batch.lengths for batch in batches]) - float(FRAME)
        return {
            "sentences": len(losses),
            "mlm_loss": float(losses.mean()),
            "perplexity_bound": per_token(losses * lengths, lengths)[0],
        }

    def _losses(self, generator: Generator, index: int, real: Batch) -> Floats:
        """Return each sentence's mean −log p at its masked sites."""
        rows = masked(real, self.mask, self.stream.split(str(index)))
        losses = -rows.weights * generator.log_probs(rows).values
        return np.bincount(rows.owners, losses[:, 0], len(real.ids)).astype(float)


@dataclass(frozen=True)
class Discrimination:
    """Measures how well a discriminator tells real sentences from samples of the same lengths."""

    discriminator: Discriminator
    runner: Callable[[Sampler], Runner]
    #: How many sentences of each batch are used.
    count: int
    stream: Stream

    def __call__(
        self, generator: Generator, batches: Sequence[Batch], epoch: int, progress: Progress
    ) -> dict[str, float]:
        task, total = f"validation {epoch}", 1000 * len(batches)
        progress(task, 0, total)
        runner, real_logits, fake_logits = self.runner(generator.sampler()), [], []
        # All batches are padded to one width, so that the sampler compiles only once.
        width, vocabulary = max(batch.ids.shape[1] for batch in batches), runner.draws.vocabulary
        for index, batch in enumerate(batches):

            def advance(share: float, index: int = index) -> None:
                progress(task, round(1000 * (index + share)), total)

            real = Batch(batch.ids[: self.count], batch.lengths[: self.count])
            rows = blank_rows(vocabulary, np.arange(len(real.ids)), real.lengths - FRAME)
            drawn = runner(rows, self.stream.split(f"{epoch}/{index}"), advance, width)
            real_logits.append(self.discriminator.score(real))
            fake_logits.append(self.discriminator.score(pad([each.ids for each in drawn])))
        logits = np.concatenate(real_logits), np.concatenate(fake_logits)
        return {"pairs": len(logits[0]), "accuracy": accuracy(*logits), "auc": auc(*logits)}
