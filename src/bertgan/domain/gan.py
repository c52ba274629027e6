"""Training: against a discriminator, or as a masked language model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.batching import Split
from bertgan.domain.collapse import diversity
from bertgan.domain.estimators import BLIND_LOGIT, Estimator, Verdict, mlm
from bertgan.domain.fakes import Fakes, could_be_real, draw_fakes, mask_at_random
from bertgan.domain.noise import Stream
from bertgan.domain.plans import Planner, all_masks
from bertgan.domain.pool import Pool
from bertgan.domain.sampling import run_plan, texts
from bertgan.domain.schedules import scheduled
from bertgan.domain.statistics import accuracy, auc, cross_entropy
from bertgan.errors import BertganError
from bertgan.ports import (
    Batch,
    Discriminator,
    Floats,
    Generator,
    Ints,
    Progress,
    Resumable,
    Tokenizer,
    Update,
    Vocabulary,
)


@dataclass(frozen=True)
class Recipe:
    """How to train."""

    #: ``None`` trains with no adversary, on the masked-LM loss. With no discriminator, an
    #: estimator is given a constant.
    estimator: Estimator | None
    epochs: int
    top_k: int
    temperature: float
    #: "Real" labels are drawn from ``[1 - label_noise, 1]`` and "fake" from ``[0, label_noise]``.
    label_noise: float
    dropout: bool
    generator: Update
    discriminator: Update
    #: Draws the samples that validation sets against real sentences.
    validation_planner: Planner
    #: How many sentences of each validation batch are used.
    validation_count: int
    #: Whether fakes are real sentences with some tokens redrawn, and not drawn from all masks.
    refill: bool = False
    #: Of a masked-LM loss, added to an adversarial one.
    mlm_weight: float = 0
    #: How the real sentences became ids. ``None`` shows the discriminator every fake, even one
    #: whose ids no text would give.
    encode_real: Callable[[Sequence[str]], list[list[int]]] | None = None


def new_head(stream: Stream, width: int) -> Floats:
    """Weights for the discriminator's logit, from N(0, 0.02²) as in BERT."""
    return (0.02 * stream.split("head").normal(width)).astype(np.float32)


@dataclass(frozen=True)
class Gan:
    """A generator, its adversary, and the rules that they train by."""

    generator: Generator
    discriminator: Discriminator | None
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    recipe: Recipe
    stream: Stream
    #: Where the generator's inputs come from, if not from the real batch or all masks.
    pool: Pool | None = None

    @property
    def parts(self) -> dict[str, Resumable]:
        """All that a snapshot must hold."""
        parts = {
            "generator": self.generator,
            "discriminator": self.discriminator,
            "pool": self.pool,
        }
        return {name: part for name, part in parts.items() if part}

    def train(self, split: Split, progress: Progress, done: int = 0) -> Iterator[dict[str, object]]:
        """Yield a record of each step after ``done``. An epoch's last one holds its validation."""
        per_epoch = len(split.training)
        steps = self.recipe.epochs * per_epoch
        progress("training", done, steps)
        for step, real in enumerate((split.training * self.recipe.epochs)[done:], done + 1):
            epoch = (step - 1) // per_epoch + 1
            record: dict[str, object] = {"step": step, "epoch": epoch}
            record |= self.step(real, step, steps)
            progress("training", step, steps)
            if step % per_epoch == 0 and split.validation:
                record["validation"] = self.validate(split.validation, epoch, progress)
            yield record

    def step(self, real: Batch, step: int, steps: int) -> dict[str, float]:
        """Update the discriminator, if there is one, and then the generator."""
        recipe, record = self.recipe, dict[str, float](length=real.ids.shape[1])
        if not recipe.estimator:
            record["mlm_loss"], gradient = self._masked_step(real, step)
            return record | {"generator_gradient_norm": self._update([gradient], step, steps)}
        noise = recipe.label_noise * self.stream.split("labels").uniform(step, [0, 1])
        labels, fakes = (1 - float(noise[0]), float(noise[1])), self._fakes(real, step)
        logits: Floats = np.full(len(real.ids), BLIND_LOGIT)
        if self.discriminator:
            record |= self._discriminator_step(real, fakes.batch, labels, step, steps)
            logits = self.discriminator.score(fakes.batch)
            record["generator_loss"] = cross_entropy(logits, labels[0])
        verdict = Verdict(logits, labels[0], self.discriminator)
        gradients = [(fakes.proposal.handle, recipe.estimator(fakes, verdict))]
        if recipe.mlm_weight:
            record["mlm_loss"], (handle, slopes) = self._masked_step(real, step)
            gradients.append((handle, recipe.mlm_weight * slopes))
        # The published curves count ids after a round trip through text.
        fake_ids = np.concatenate(self.tokenizer.encode(texts(self.tokenizer, fakes.batch)))
        return record | {
            "generator_gradient_norm": self._update(gradients, step, steps),
            "fake_mean_token_id": float(fake_ids.mean()),
            "fake_share_of_ids_below_1100": float((fake_ids < 1100).mean()),
            "fake_diversity": diversity(fakes, real),
        }

    def validate(
        self, batches: Sequence[Batch], epoch: int, progress: Progress
    ) -> dict[str, float]:
        """How well the discriminator tells held-out sentences from samples of their lengths.

        With no discriminator, the masked-LM loss on them, under the same masks in every epoch.
        """
        if not self.discriminator:
            sizes = [len(batch.ids) for batch in batches]
            losses = [
                self._masked_loss(batch, self.stream.split(f"validation/{index}"), None)[0]
                for index, batch in enumerate(batches)
            ]
            return {"sentences": sum(sizes), "mlm_loss": float(np.average(losses, weights=sizes))}
        task, total = f"validation {epoch}", 1000 * len(batches)
        progress(task, 0, total)
        sampler, count = self.generator.sampler(), self.recipe.validation_count
        width = max(batch.ids.shape[1] for batch in batches)
        real_logits, fake_logits = [], []
        for index, batch in enumerate(batches):
            real = Batch(batch.ids[:count], batch.lengths[:count])
            stream = self.stream.split(f"validation/{epoch}/{index}")
            plan = self.recipe.validation_planner(
                stream, np.arange(len(real.ids)), real.lengths - 2
            )
            # One width for all, so that a compiled sampler serves every batch.
            ids = np.pad(plan.start.ids, [(0, 0), (0, width - plan.start.ids.shape[1])])
            plan = replace(plan, start=Batch(ids, plan.start.lengths))

            def advance(share: float, index: int = index) -> None:
                progress(task, round(1000 * (index + share)), total)

            real_logits.append(self.discriminator.score(real))
            fake_logits.append(self.discriminator.score(run_plan(sampler, plan, advance)))
        logits = np.concatenate(real_logits), np.concatenate(fake_logits)
        return {"pairs": len(logits[0]), "accuracy": accuracy(*logits), "auc": auc(*logits)}

    def _discriminator_step(
        self, real: Batch, fake: Batch, labels: tuple[float, float], step: int, steps: int
    ) -> dict[str, float]:
        """A fake that its ids alone give away is left out, with the real sentence of its length."""
        assert self.discriminator
        record, fair = dict[str, float](), np.ones(len(real.ids), bool)
        if encode := self.recipe.encode_real:
            fair = could_be_real(fake, encode(texts(self.tokenizer, fake)), self.vocabulary)
            record["giveaways"] = float((~fair).mean())
        if fair.any():
            real_logits, fake_logits = self.discriminator.step(
                Batch(real.ids[fair], real.lengths[fair]),
                Batch(fake.ids[fair], fake.lengths[fair]),
                labels,
                scheduled(self.recipe.discriminator, step, steps),
                dropout=self._dropout("discriminator", step),
            )
        else:
            real_logits, fake_logits = map(self.discriminator.score, (real, fake))
        return record | {
            "discriminator_loss": cross_entropy(real_logits, labels[0])
            + cross_entropy(fake_logits, labels[1]),
            "mean_logit_real": float(real_logits.mean()),
            "mean_logit_fake": float(fake_logits.mean()),
        }

    def _update(self, gradients: Sequence[tuple[object, Floats]], step: int, steps: int) -> float:
        norm = self.generator.step(gradients, scheduled(self.recipe.generator, step, steps))
        if not np.isfinite(norm):
            raise BertganError(
                f"Training diverged at step {step}. Lower training.generator.rate or "
                "training.discriminator.rate."
            )
        return norm

    def _masked_step(self, real: Batch, step: int) -> tuple[float, tuple[object, Floats]]:
        masks = self.stream.split(f"masks/{step}")
        return self._masked_loss(real, masks, self._dropout("generator", step))

    def _masked_loss(
        self, real: Batch, stream: Stream, dropout: int | None
    ) -> tuple[float, tuple[object, Floats]]:
        """The loss, and the handle and gradient for a step on it."""
        inputs, sites = mask_at_random(real, self.vocabulary.mask, stream), _inner_sites(real)
        answers = real.ids[:, 1:-1, None]
        proposal = self.generator.propose(inputs, sites, 0, include=answers, dropout=dropout)
        gradient = mlm((inputs.ids != real.ids)[:, 1:-1])
        return float((gradient * proposal.log_probs).sum()), (proposal.handle, gradient)

    def _fakes(self, real: Batch, step: int) -> Fakes:
        mask, sites = self.vocabulary.mask, _inner_sites(real)
        if self.pool:
            inputs = self.pool.inputs(step)
        elif self.recipe.refill:
            inputs = mask_at_random(real, mask, self.stream.split(f"refill/{step}"))
        else:
            inputs = all_masks(self.vocabulary, real.lengths - 2)
        proposal = self.generator.propose(
            inputs, sites, self.recipe.top_k, dropout=self._dropout("generator", step)
        )
        keys = self.stream.split("fakes").keys(np.arange(len(sites))[:, None], step, sites)
        return draw_fakes(inputs, mask, sites, proposal, keys, self.recipe.temperature)

    def _dropout(self, model: str, step: int) -> int | None:
        if not self.recipe.dropout:
            return None
        return int(self.stream.split(f"dropout/{model}").keys(step)[0]) % 2**32


def _inner_sites(batch: Batch) -> Ints:
    sentences, width = batch.ids.shape
    return np.tile(np.arange(1, width - 1), (sentences, 1))
