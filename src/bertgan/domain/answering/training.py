"""Training a generator to write from left to right: answers to prompts, or plain texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import numpy as np

from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, left_to_right
from bertgan.domain.template import Template
from bertgan.domain.text.splits import LazyBatches, Split, like_lengths
from bertgan.domain.training.loop import Loss, Step
from bertgan.domain.training.mlm import Mlm
from bertgan.ports import Generator
from bertgan.ports.rows import Rows
from bertgan.ports.store import Progress
from bertgan.ports.text import Batch

# Up to this many answers share a row, while they are short. Attention grows with its square.
_ANSWERS_IN_A_ROW, _TOKENS_IN_A_ROW = 4, 160
_MASKED_WEIGHT = 0.5


def split_pairs(
    training: Sequence[Example],
    validation: Sequence[Example],
    batch_size: int,
    template: Template,
    swapper: Swapper | None,
    stream: Stream,
) -> Split:
    """Return batches of about ``batch_size`` answers. An epoch has every answer once."""
    lengths = [len(answer) for each in training for answer in each.answers]
    # Answers to one prompt teach less than as many to different ones, so a batch has several rows.
    most = min(_ANSWERS_IN_A_ROW, batch_size // 4, int(_TOKENS_IN_A_ROW / np.mean(lengths)))

    def rows(examples: Sequence[Example]) -> list[Example]:
        counts = (-(-len(each.answers) // max(1, most)) for each in examples)
        return [
            Example(prompt, answers[first::count])
            for (prompt, answers), count in zip(examples, counts, strict=True)
            for first in range(count)
        ]

    size = max(1, round(batch_size * len(rows(training)) / len(lengths)))

    def batches(examples: Sequence[Example], draws: Stream) -> Sequence[Batch]:
        # The loss is a mean over a batch's tokens, so batches of short texts alone would overweight
        # the end token. Plain texts are therefore not sorted. Answers are, as prompts set lengths.
        groups = like_lengths(examples, size, draws, lambda each: each.width if each.prompt else 0)
        return LazyBatches(len(groups), lambda number: left_to_right(groups[number], template))

    @lru_cache(maxsize=2)
    def dealt(epoch: int) -> Sequence[Batch]:
        rng = (draws := stream.split(f"epoch/{epoch}")).rng()
        mixed = rows([Example(p, [a[n] for n in rng.permutation(len(a))]) for p, a in training])
        order = (mixed[n] for n in rng.permutation(len(mixed)))
        return batches([swapper(each, rng) if swapper else each for each in order], draws)

    return Split(dealt(0), batches(rows(validation), stream), dealt)


@dataclass(frozen=True)
class AnswerLoss:
    """The loss is the mean −log p of the answers' tokens, their end tokens included."""

    #: Batches of the same texts for the masked-LM loss, which keeps a model able to fill masks.
    masked: Split | None = None

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        rows = cast(Rows, real)
        rows = replace(rows, weights=rows.weights / rows.weights.sum(), dropout=step.dropout())
        losses = [Loss(rows, "answer_loss")]
        for batch in self.masked.between(step.number - 1, step.number) if self.masked else ():
            losses += Mlm(_MASKED_WEIGHT).step(generator, batch, step)[1]
        return {}, losses


def held_out_perplexity(
    generator: Generator, batches: Sequence[Batch], epoch: int, progress: Progress
) -> dict[str, float]:
    """Return the answers' loss and perplexity, given their prompts."""
    total = tokens = 0.0
    for rows in cast(Sequence[Rows], batches):
        total -= float((rows.weights * generator.log_probs(rows).values).sum())
        tokens += float(rows.weights.sum())
    return {"answer_loss": total / tokens, "perplexity": float(np.exp(total / tokens))}
