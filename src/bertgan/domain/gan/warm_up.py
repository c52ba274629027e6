"""What a discriminator learns before it teaches: to recover prompts, and to tell real from fake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import cast

import numpy as np

from bertgan.domain.gan.discriminator import Pair, Recovery, TextDiscriminator, size
from bertgan.domain.gan.prompts import Asked
from bertgan.domain.gan.sampling import Rollouts
from bertgan.domain.noise import Stream
from bertgan.domain.text.splits import Split
from bertgan.domain.training.critic import Critic, Phase, separation
from bertgan.domain.training.loop import Step
from bertgan.domain.training.statistics import auc, cross_entropies
from bertgan.ports import Discriminator
from bertgan.ports.discriminator import Term
from bertgan.ports.rows import Rows
from bertgan.ports.text import Floats

#: The real texts in a step, and the steps between two checks on held-out text.
BATCH, _ROUND = 16, 16
#: The classifier stops learning once its held-out AUC has reached this.
USEFUL = 0.75
# How many answers are drawn for each held-out prompt.
_DRAWS = 4
# Two log-probabilities that are this close count as equal.
_TIE = 0.01
# The weights that recovery may have.
_WEIGHTS = np.arange(101) / 100


@dataclass(frozen=True)
class WarmUp:
    discriminator: TextDiscriminator
    rollouts: Rollouts
    #: The training prompts and the held-out ones. Each plain text is an empty prompt's one answer.
    training: Sequence[Asked]
    held_out: Sequence[Asked]
    #: The training pairs backwards, for the recovery model, and how many epochs it takes of them.
    backwards: Split | None
    epochs: int
    #: The most fakes that the classifier learns from.
    fakes: int
    #: The cost of a token in the discriminator, relative to one in the generator.
    cost: float
    stream: Stream

    def phases(self) -> list[Phase]:
        drawn = lru_cache(1)(self._drawn)

        def classify(critic: Critic, step: Step) -> dict[str, float]:
            block, place = divmod(step.number - 1, _ROUND)
            real, fake = (each[place * BATCH :][:BATCH] for each in drawn(block))
            term = real_and_fake(self.discriminator, real, fake)
            [logits] = critic.learn([term], step)
            loss = 2 * float(cross_entropies(logits, term.label).mean())
            tokens = size(fake) + 3 * self.cost * size([*real, *fake])
            figures = {"discriminator_loss": loss, "tokens": tokens}
            if place == _ROUND - 1 and self.held_out:
                figures["auc"] = auc(*self._logits())
                figures |= {"useful": True} if figures["auc"] >= USEFUL else {}
            return figures

        phases = [Phase("real or fake", -(-self.fakes // BATCH), classify)]
        if self.backwards:
            steps = self.epochs * len(self.backwards.training)
            phases.insert(0, Phase("recovery", steps, self._recover))
        return phases

    def validation(self, discriminator: Discriminator) -> dict[str, float]:
        """Measure both parts on held-out prompts, and set the weight of recovery.

        A *gap* is how much better a prompt is recovered from its best real answer than from a
        generated one. The weight is the logistic regression that tells the two apart, in which
        ``p(the real one is real) = sigmoid(weight × gap)``. If right answers leave things out, many
        gaps are negative, and the weight is near 0.
        """
        if not self.held_out:
            return {}
        figures = separation(*self._logits())
        if not (recovery := self.discriminator.recovery):
            return figures
        gaps = np.concatenate(
            [
                self.discriminator.recovered(real).max() - self.discriminator.recovered(fakes)
                for real, fakes in self._validation
            ]
        )
        losses = np.logaddexp(0, -_WEIGHTS[:, None] * gaps).mean(1)
        recovery.weight = float(_WEIGHTS[losses.argmin()])
        share = float((gaps > _TIE).sum() + 1) / float((abs(gaps) > _TIE).sum() + 2)
        return figures | {"recovery_auc": share, "recovery_weight": recovery.weight}

    def state(self) -> dict[str, Floats]:
        """Return what changes besides the classifier."""
        recovery = self._recovery
        return recovery.generator.state() | {"weight": np.array(recovery.weight)}

    def restore(self, state: Mapping[str, Floats]) -> None:
        recovery = self._recovery
        recovery.weight = float(state["weight"])
        recovery.generator.restore({key: x for key, x in state.items() if key != "weight"})

    @property
    def _recovery(self) -> Recovery:
        assert self.discriminator.recovery
        return self.discriminator.recovery

    def _recover(self, critic: Critic, step: Step) -> dict[str, float]:
        assert self.backwards
        rows = cast(Rows, self.backwards.between(step.number - 1, step.number)[0])
        rows = replace(rows, weights=rows.weights / rows.weights.sum(), dropout=step.dropout())
        # A language model learns at a higher rate than a classifier does.
        update = step.scheduled(replace(critic.update, rate=2 * critic.update.rate))
        [loss], _ = self._recovery.generator.learn([rows], update)
        return {"recovery_loss": loss, "tokens": 3 * self.cost * float(rows.lengths.sum())}

    def _drawn(self, block: int) -> tuple[list[Pair], list[Pair]]:
        """Return a round's real pairs, and a fake one for each."""
        rng = (stream := self.stream.split(f"fakes/{block}")).rng()
        count = min(_ROUND * BATCH, self.fakes - block * _ROUND * BATCH)
        asked = [self.training[n] for n in rng.integers(len(self.training), size=count)]
        found = self._beside_fakes(asked, 1, stream)
        return [real[rng.integers(len(real))] for real, _ in found], [fake for _, [fake] in found]

    @cached_property
    def _validation(self) -> list[tuple[list[Pair], list[Pair]]]:
        return self._beside_fakes(self.held_out, _DRAWS, self.stream.split("validation"))

    def _logits(self) -> tuple[Floats, Floats]:
        """Return the logits of some held-out real pairs, and of as many fakes."""
        real = [pair for pairs, _ in self._validation for pair in pairs[:_DRAWS]]
        fake = [pair for pairs, fakes in self._validation for pair in fakes[: len(pairs)]]
        return self.discriminator.realism(real), self.discriminator.realism(fake)

    def _beside_fakes(
        self, asked: Sequence[Asked], count: int, stream: Stream
    ) -> list[tuple[list[Pair], list[Pair]]]:
        """Return each prompt's real pairs and ``count`` generated ones."""
        drawn, found = self.rollouts([each.ids for each in asked], count, stream), []
        for (prompt, _, answers), own in zip(asked, drawn, strict=True):
            texts = [*answers, *(self.rollouts.text(each.ids, prompt) for each in own)]
            pairs = self.discriminator.pairs([prompt] * len(texts), texts)
            found.append((pairs[: len(answers)], pairs[len(answers) :]))
        return found


def real_and_fake(model: TextDiscriminator, real: Sequence[Pair], fake: Sequence[Pair]) -> Term:
    """Return the classifier's loss, which is the binary cross-entropy."""
    labels = np.r_[np.ones(len(real)), np.zeros(len(fake))]
    return Term(model.batch([*real, *fake]), cross_entropies, labels)
