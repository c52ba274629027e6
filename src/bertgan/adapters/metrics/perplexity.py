"""Perplexity under a causal language model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.evaluation import mostly_known, perplexity_scores
from bertgan.domain.text.batching import pad
from bertgan.ports.backend import Judge
from bertgan.ports.metric import Scores
from bertgan.ports.store import Progress
from bertgan.ports.text import Floats, Tokenizer


@dataclass(frozen=True)
class _Window:
    sample: int
    ids: list[int]
    #: How many leading ids are only context, and are not scored.
    context: int


@dataclass(frozen=True)
class Perplexity:
    """The arithmetic and geometric means of the samples' perplexities under a causal model.

    The judge is the model that scores. No end-of-sequence token is scored, nor is the first token
    if the judge has no start token. A sample longer than ``positions`` is scored in windows that
    overlap by half.
    """

    judge: Judge
    tokenizer: Tokenizer
    start: int | None
    positions: int
    #: The judge's name, for the scores' signatures.
    name: str
    progress: Progress
    cased: bool = False
    #: This limits the memory for logits: 512 tokens of GPT-2 take 100 MB.
    tokens_per_batch: int = 512
    #: The id of the judge's unknown token, which is not scored.
    unknown: int = -1

    def measure(self, samples: Sequence[str]) -> Scores:
        """Return both means. ``perplexity`` is the arithmetic one, which outliers dominate."""
        signature = (
            f"judge:{self.name}|start:{'no' if self.start is None else 'yes'}|end:no"
            f"|window:{self.positions}|case:{'mixed' if self.cased else 'lower'}"
        )
        return perplexity_scores(self.log_perplexities(samples), signature)

    def log_perplexities(self, samples: Sequence[str]) -> Floats:
        """Return each sample's mean negative log-probability, or NaN if it cannot be scored."""
        loss, tokens = np.zeros(len(samples)), np.zeros(len(samples))
        self.progress("perplexity", 0, len(samples))
        parts = AdaptiveBatchSize(self.tokens_per_batch, "Use a smaller judge, or the device cpu.")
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
        batch: list[_Window] = []
        width = 0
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
            if not mostly_known(ids, self.unknown):
                continue
            if self.start is not None:
                ids = [self.start, *ids]
            done = 1
            while done < len(ids):
                first = max(0, done - self.positions // 2)
                yield _Window(number, ids[first : first + self.positions], done - first)
                done = first + self.positions
