"""The generator's objective: a policy gradient with a group baseline (Shao et al., 2024)."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.answering.consensus import CONSENSUS, typicality
from bertgan.domain.decoding.search import Found
from bertgan.domain.gan.discriminator import REALISM, Pair, TextDiscriminator, size
from bertgan.domain.gan.prompts import Asked, Practice
from bertgan.domain.gan.sampling import Rollouts
from bertgan.domain.gan.warm_up import real_and_fake
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, answer_numbers, left_to_right
from bertgan.domain.training.loop import Loss, Objective, Step
from bertgan.domain.training.statistics import auc
from bertgan.ports import Generator
from bertgan.ports.generator import Update
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch, Floats

#: How many answers are drawn for each prompt.
GROUP = 8
# The weight of the policy gradient, beside a batch of ordinary training.
_WEIGHT = 6.0
# This is added to a group's standard deviation, so that tiny differences teach little.
_FLOOR = 0.5
# Up to this many of a prompt's answers share a row.
_IN_A_ROW = 4


@dataclass(frozen=True)
class GroupPolicyGradient:
    """Each step draws a group of answers to each of some prompts, and rewards them.

    ``advantage = (reward − the group's mean) / (the group's SD + 0.5)``, and each answer's tokens
    are learnt with that weight. The classifier then takes a step on the same answers.
    """

    practice: Practice
    rollouts: Rollouts
    discriminator: TextDiscriminator
    #: The optimiser of the discriminator's classifier.
    update: Update
    #: The parts of the reward: ``recovery``, ``consensus`` and ``realism``.
    rewards: Collection[str]
    #: The number of prompts in a step.
    prompts: int
    #: The ordinary objective, which keeps the generator near real text.
    plain: Objective
    #: The cost of a token in the discriminator, relative to one in the generator.
    cost: float
    #: Draws from the fine-tuned model. It is given only if ``consensus`` is to be rewarded.
    frozen: Rollouts | None = None

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        asked = self.practice(self.prompts, rng := step.rng())
        stream = step.stream.split(f"answers/{step.number}")
        groups = self.rollouts([each.ids for each in asked], GROUP, stream)
        prompts = [each.text for each in asked for _ in range(GROUP)]
        found = (each for group in groups for each in group)
        answers = [self.rollouts.text(each.ids, p) for each, p in zip(found, prompts, strict=True)]
        pairs = self.discriminator.pairs(prompts, answers)
        parts, drawn = self._judged(pairs), _width(asked, groups)
        if self.frozen:
            references, cost = _references(self.frozen, asked, stream.split("anchor"))
            parts["consensus"], drawn = self._consensus(pairs, references), drawn + cost
        figures = {f"{name}_reward": float(part.mean()) for name, part in parts.items()}
        passes = len(parts.keys() - {"consensus"})
        if "realism" in parts:
            figures |= self._classifier_step(asked, pairs, rng, step)
            passes += 1
        reward = sum(parts.values(), np.zeros(len(pairs))).reshape(-1, GROUP)
        advantages = (reward - reward.mean(1)[:, None]) / (reward.std(1)[:, None] + _FLOOR)
        policy = self._weighted(asked, groups, advantages)
        _, plain = self.plain.step(generator, real, step)
        # A token counts once for a forward pass, and three times with a backward pass.
        figures["plain_tokens"] = 3 * float(sum(loss.rows.lengths.sum() for loss in plain))
        learnt = 3 * sum(float(rows.lengths.sum()) for rows in policy)
        figures["tokens"] = (
            figures["plain_tokens"] + drawn + learnt + self.cost * passes * size(pairs)
        )
        return figures, [*map(Loss, policy), *plain]

    def _judged(self, pairs: Sequence[Pair]) -> dict[str, Floats]:
        """Return the discriminator's parts of the reward."""
        model, parts = self.discriminator, dict[str, Floats]()
        if "realism" in self.rewards:
            parts["realism"] = model.realism(pairs) * (REALISM if model.recovery else 1)
        if "recovery" in self.rewards and model.recovery and model.recovery.weight:
            parts["recovery"] = model.weighted_recovery(pairs)
        return parts

    def _consensus(self, pairs: Sequence[Pair], references: Sequence[Sequence[str]]) -> Floats:
        answers, encode = [answer for _, answer in pairs], self.discriminator.encode
        shares = [
            typicality(answers[n * GROUP :][:GROUP], encode(texts))
            for n, texts in enumerate(references)
        ]
        return CONSENSUS * np.ravel(shares)

    def _classifier_step(
        self, asked: Sequence[Asked], pairs: Sequence[Pair], rng: np.random.Generator, step: Step
    ) -> dict[str, float]:
        """Learn from two real answers and two generated ones for each prompt that has any."""
        places = [(n, each) for n, each in enumerate(asked) if each.answers for _ in range(2)]
        texts = [each.answers[int(rng.integers(len(each.answers)))] for _, each in places]
        real = self.discriminator.pairs([each.text for _, each in places], texts)
        fake = [pairs[n * GROUP + at % 2] for at, (n, _) in enumerate(places)]
        [logits] = self.discriminator.classifier.step(
            [real_and_fake(self.discriminator, real, fake)],
            step.scheduled(self.update),
            dropout=step.dropout("discriminator"),
        )
        return {"discriminator_auc": auc(*np.split(logits, 2))}

    def _weighted(
        self, asked: Sequence[Asked], groups: Sequence[Sequence[Found]], advantages: Floats
    ) -> list[Rows]:
        """Return the answers as rows, unless none has an advantage. Equal answers are merged."""
        rows: list[tuple[Example, list[float], list[bool]]] = []
        for prompt, group, values in zip(asked, groups, advantages, strict=True):
            sums = defaultdict[tuple[tuple[int, ...], bool], float](float)
            for found, value in zip(group, values, strict=True):
                sums[tuple(found.ids), found.ended] += value
            kept = [key for key, value in sums.items() if abs(value) > 1e-3]
            for first in range(0, len(kept), _IN_A_ROW):
                answers, ended = zip(*(some := kept[first : first + _IN_A_ROW]), strict=True)
                rows.append((Example(prompt.ids, answers), [sums[key] for key in some], [*ended]))
        if not rows:
            return []
        examples, weights, ends = zip(*sorted(rows, key=lambda row: row[0].width), strict=True)
        batch = left_to_right(examples, self.rollouts.search.template)
        numbers = answer_numbers(batch)
        # An answer that was cut off did not choose its end token.
        chosen = np.concatenate(ends)[numbers] | (numbers == np.r_[numbers[1:], -1])
        tokens = sum(len(found.ids) + 1 for group in groups for found in group)
        weight = _WEIGHT / tokens * np.concatenate(weights)[numbers] * chosen
        return [replace(batch, weights=batch.weights * weight[:, None])]


def _references(
    frozen: Rollouts, asked: Sequence[Asked], stream: Stream
) -> tuple[list[Sequence[str]], int]:
    """Return each prompt's references, and the number of tokens that were drawn for them.

    For a prompt with no real answers, they are the fine-tuned model's. The generator's own would
    reward whatever wording it has drifted to.
    """
    new = [each for each in asked if not each.answers]
    groups = frozen([each.ids for each in new], GROUP, stream)
    drawn = (
        [frozen.text(found.ids, each.text) for found in group]
        for each, group in zip(new, groups, strict=True)
    )
    return [each.answers or next(drawn) for each in asked], _width(new, groups)


def _width(asked: Sequence[Asked], groups: Sequence[Sequence[Found]]) -> int:
    """Return the number of tokens in the prompts and their answers."""
    rows = zip(asked, groups, strict=True)
    return sum(Example(prompt.ids, [x.ids for x in group]).width for prompt, group in rows)
