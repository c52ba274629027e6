"""Training a generator on prompts and their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, left_to_right
from bertgan.domain.text.splits import Split, like_lengths
from bertgan.domain.training.loop import Loss, Step
from bertgan.ports import Generator
from bertgan.ports.rows import CopyHead, Rows
from bertgan.ports.store import Progress
from bertgan.ports.text import Batch, Vocabulary

# Up to this many answers share a row, while they are short. Attention grows with its square.
_ANSWERS_IN_A_ROW, _TOKENS_IN_A_ROW = 4, 160


def split_pairs(
    training: Sequence[Example],
    validation: Sequence[Example],
    batch_size: int,
    vocabulary: Vocabulary,
    head: CopyHead,
    swapper: Swapper,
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
        groups = like_lengths(examples, size, draws, lambda each: each.width)
        return _Batches(groups, partial(left_to_right, vocabulary=vocabulary, head=head))

    @lru_cache(maxsize=2)
    def dealt(epoch: int) -> Sequence[Batch]:
        rng = (draws := stream.split(f"epoch/{epoch}")).rng()
        mixed = rows([Example(p, [a[n] for n in rng.permutation(len(a))]) for p, a in training])
        return batches([swapper([mixed[n]], rng)[0] for n in rng.permutation(len(mixed))], draws)

    return Split(dealt(0), batches(rows(validation), stream), dealt)


@dataclass(frozen=True)
class _Batches(Sequence[Batch]):
    """Makes each batch when it is needed, because an epoch's masks would fill the memory."""

    groups: Sequence[Sequence[Example]]
    make: Callable[[Sequence[Example]], Batch]

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, number: Any) -> Any:
        return self.make(self.groups[number])


@dataclass(frozen=True)
class AnswerLoss:
    """The loss is the mean −log p of the answers' tokens, their end tokens included."""

    def step(
        self, generator: Generator, real: Batch, step: Step
    ) -> tuple[dict[str, float], list[Loss]]:
        rows = cast(Rows, real)
        rows = replace(rows, weights=rows.weights / rows.weights.sum(), dropout=step.dropout())
        return {}, [Loss(rows, "answer_loss")]


def held_out_perplexity(
    generator: Generator, batches: Sequence[Batch], epoch: int, progress: Progress
) -> dict[str, float]:
    """Return the answers' loss and perplexity, given their prompts."""
    total = tokens = 0.0
    for rows in cast(Sequence[Rows], batches):
        total -= float((rows.weights * generator.log_probs(rows).values).sum())
        tokens += float(rows.weights.sum())
    return {"answer_loss": total / tokens, "perplexity": float(np.exp(total / tokens))}
