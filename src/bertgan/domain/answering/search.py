"""Finding answers from left to right: the likeliest by beam search, or random ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bertgan.domain.answering.pairs import Ids
from bertgan.domain.layout import framed, in_text, opened
from bertgan.domain.noise import fold
from bertgan.domain.sampling.draw import bounded, perturbed
from bertgan.domain.text.batching import pad
from bertgan.ports import Bools, Floats, Ints, Keys, Prompts, Sampler, Vocabulary

#: From answers so far, ``[prompts, answers, length]``, and candidates to follow each, which of
#: those must not.
Barred = Callable[[Ints, Ints], Bools]
# So many more candidates are read if some may be barred.
_SPARE = 50
# Taken from the score of an answer that did not end. It then loses to any fair one that did.
_UNENDED = 1.0


class Found(NamedTuple):
    ids: list[int]
    #: The mean log-probability of its tokens. A sum would favour answers that leave things out.
    score: float
    #: False if it was stopped at the length limit.
    ended: bool


@dataclass(frozen=True)
class Search:
    """A generator that was trained to answer."""

    sampler: Sampler
    vocabulary: Vocabulary
    words: Ints
    #: The most tokens in an answer, and the most ids that the model reads.
    longest: int
    positions: int
    barred: Barred | None = None

    def best(self, prompts: Sequence[Ids], width: int) -> list[list[Found]]:
        """At least ``width`` answers to each prompt, if it has so many."""
        tree, found = _Tree(self, prompts, width), [list[Found]() for _ in prompts]
        sums = np.where(np.arange(width) > 0, -np.inf, np.zeros((len(prompts), 1)))
        rows = np.arange(len(prompts))[:, None]
        while np.isfinite(sums).any():
            candidates, log_probs = tree.candidates(width + 1)
            totals = (sums[..., None] + log_probs).reshape(len(prompts), -1)
            # Each answer can end in only one way, so this many hold enough that go on.
            order = np.argsort(-totals, 1, kind="stable")[:, : 2 * width]
            totals, parents = totals[rows, order], order // candidates.shape[2]
            tokens = candidates.reshape(len(prompts), -1)[rows, order]
            ends = tokens == self.vocabulary.end
            for row, rank in np.argwhere((ends & np.isfinite(totals))[:, :width]):
                found[row].append(tree.found(row, parents[row, rank], totals[row, rank], True))
            for row, at in np.argwhere(tree.full[:, None] & np.isfinite(sums)):
                found[row].append(tree.found(row, at, sums[row, at], False))
            kept = np.argsort(ends, 1, kind="stable")[:, :width]
            sums = np.where(ends | tree.full[:, None], -np.inf, totals)[rows, kept]
            tree.grow(parents[rows, kept], tokens[rows, kept])
            for row, each in enumerate(found):
                scores = sorted(answer.score for answer in each)[-width:]
                if len(scores) == width and sums[row, 0] / tree.length <= scores[0]:
                    sums[row] = -np.inf
        return found

    def drawn(
        self, prompts: Sequence[Ids], keys: Keys, top_k: int, temperature: float
    ) -> list[list[Found]]:
        """An answer for each of the ``[prompts, answers]`` keys, unless all its ways are barred."""
        tree, found = _Tree(self, prompts, keys.shape[1]), [dict[int, Found]() for _ in prompts]
        sums, parents = np.zeros(keys.shape), np.indices(keys.shape)[1]
        while np.isfinite(sums).any():
            candidates, log_probs = tree.candidates(top_k)
            step = fold(keys, np.full(1, tree.length, np.int32))
            noisy = perturbed(log_probs, candidates.astype(np.int32), step, bounded(temperature))
            at = noisy.argmax(-1)[..., None]
            tokens = np.take_along_axis(candidates, at, -1)[..., 0]
            sums += np.take_along_axis(log_probs, at, -1)[..., 0]
            ends = tokens == self.vocabulary.end
            over = ends | tree.full[:, None]
            for row, each in np.argwhere(over & np.isfinite(sums)):
                found[row][each] = tree.found(row, each, sums[row, each], ends[row, each])
            sums[over] = -np.inf
            tree.grow(parents, tokens)
        return [[each[number] for number in sorted(each)] for each in found]


class _Tree:
    """Answers that grow a token at a time. Each sees only its prompt and its own earlier tokens,
    so no keys or values move when one answer takes the place of another."""

    def __init__(self, search: Search, prompts: Sequence[Ids], width: int) -> None:
        vocabulary, words = search.vocabulary, search.words
        batch = pad([framed(vocabulary, prompt) for prompt in prompts], vocabulary.pad)
        self._search, self._first = search, batch.lengths
        self._limits = np.minimum(search.longest, search.positions - batch.lengths - 1)
        self._choices = np.c_[np.tile(words, (len(prompts), 1)), batch.ids]
        # A copied token counts for its word or, if it is none, for its first site.
        places = np.searchsorted(words, batch.ids).clip(max=len(words) - 1)
        sites = len(words) + (batch.ids[..., None] == batch.ids[:, None]).argmax(-1)
        choices = np.where(in_text(batch), np.where(words[places] == batch.ids, places, sites), -1)
        room = width * (int(self._limits.max()) + 1)
        self._answers = search.sampler.begin(Prompts(batch, words, choices, room))
        self._ids = np.tile(opened(vocabulary, []), (len(prompts), width, 1))
        present = np.arange(batch.ids.shape[1]) < batch.lengths[:, None, None]
        self._visible = present.repeat(width, 1)

    @property
    def length(self) -> int:
        return int(self._ids.shape[2]) - 1

    @property
    def full(self) -> Bools:
        """``[prompts]``: whose answers can take no more tokens."""
        return self.length >= self._limits

    def candidates(self, top_k: int) -> tuple[Ints, Floats]:
        """``[prompts, answers, candidates]``: the likeliest next tokens, and their log p."""
        search, (rows, width, _) = self._search, self._ids.shape
        themselves = np.broadcast_to(np.eye(width, dtype=bool), (rows, width, width))
        self._visible = np.concatenate([self._visible, themselves], 2)
        positions = self._first + np.minimum(self.length, self._limits)
        read = min(top_k + (_SPARE if search.barred else 1), self._choices.shape[1])
        choices, log_probs = self._answers.extend(
            self._ids[..., -1], positions, self._visible, read
        )
        tokens = np.take_along_axis(self._choices[:, None], choices, 2)
        barred = (tokens == search.vocabulary.end) & (self.length == 0)
        if search.barred:
            barred |= search.barred(self._ids[..., 1:], tokens)
        return tokens, np.where(barred | ((~barred).cumsum(2) > top_k), -np.inf, log_probs)

    def grow(self, parents: Ints, tokens: Ints) -> None:
        rows = np.arange(len(parents))[:, None]
        self._ids = np.concatenate([self._ids[rows, parents], tokens[..., None]], 2)
        self._visible = self._visible[rows, parents]

    def found(self, row: int, answer: int, total: float, ended: bool) -> Found:
        ids = self._ids[row, answer, 1:].tolist()
        score = float(total) / (len(ids) + ended)
        return Found(ids, score if ended else score - _UNENDED, bool(ended))
