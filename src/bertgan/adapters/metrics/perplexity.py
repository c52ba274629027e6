"""Perplexity under a causal language model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bertgan.domain.evaluation import legible, perplexity_scores
from bertgan.domain.halving import Halving
from bertgan.domain.text.batching import pad
from bertgan.ports import Floats, Judge, Progress, Scores, Tokenizer


@dataclass(frozen=True)
class _Window:
    sample: int
    ids: list[int]
    #: How many of the first ids are only context.
    context: int


@dataclass(frozen=True)
class Perplexity:
    """The arithmetic and geometric means of each sample's own perplexity.

    The end of a sample is not scored, nor is its first token if the judge has no start token.
    A sample longer than ``positions`` is scored in windows that overlap by half.
    """

    judge: Judge
    tokenizer: Tokenizer
    start: int | None
    positions: int
    #: Names the judge in signatures.
    name: str
    progress: Progress
    cased: bool = False
    #: Bounds the logits held at once: 512 tokens of GPT-2 take 100 MB.
    tokens_per_batch: int = 512
    #: The token for what the judge cannot read, which is not scored.
    unknown: int = -1

    def measure(self, samples: Sequence[str]) -> Scores:
        """Both means. ``perplexity`` is the arithmetic one, which one bad sample can swamp."""
        signature = (
            f"judge:{self.name}|start:{'no' if self.start is None else 'yes'}|end:no"
            f"|window:{self.positions}|case:{'mixed' if self.cased else 'lower'}"
        )
        return perplexity_scores(self.log_perplexities(samples), signature)

    def log_perplexities(self, samples: Sequence[str]) -> Floats:
        """Each sample's mean negative log-probability; NaN if it has too little to score."""
        loss, tokens = np.zeros(len(samples)), np.zeros(len(samples))
        self.progress("perplexity", 0, len(samples))
        parts = Halving(self.tokens_per_batch, "Use a smaller judge, or the device cpu.")
        for windows in self._batches(samples):
            log_probs = parts.map(partial(self._log_probs, windows), len(windows))
            for window, row in zip(windows, log_probs, strict=True):
                known = np.not_equal(window.ids[window.context :], self.unknown)
                scored = row[window.context - 1 : len(window.ids) - 1][known]
                loss[window.sample] -= scored.sum(dtype=np.float64)
                tokens[window.sample] += len(scored)
            self.progress("perplexity", windows[-1].sample, len(samples))
        self.progress("perplexity", len(samples), len(samples))
        return loss / np.where(tokens > 0, tokens, np.nan)

    def _log_probs(self, windows: Sequence[_Window], part: slice) -> list[Floats]:
        return list(self.judge.log_probs(pad([window.ids for window in windows[part]])))

    def _batches(self, samples: Sequence[str]) -> Iterator[list[_Window]]:
        batch, width = list[_Window](), 0
        for window in self._windows(samples):
            width = max(width, len(window.ids))
            if batch and width * (len(batch) + 1) > self.tokens_per_batch:
                yield batch
                batch, width = [], len(window.ids)
            batch.append(window)
        if batch:
            yield batch

    def _windows(self, samples: Sequence[str]) -> Iterator[_Window]:
        for number, sample in enumerate(samples):
            [ids] = self.tokenizer.encode([sample if self.cased else sample.lower()])
            if not legible(ids, self.unknown):
                continue
            if self.start is not None:
                ids = [self.start, *ids]
            done = 1
            while done < len(ids):
                first = max(0, done - self.positions // 2)
                yield _Window(number, ids[first : first + self.positions], done - first)
                done = first + self.positions
