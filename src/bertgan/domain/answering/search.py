"""Finding answers from left to right: the likeliest by beam search, or random ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bertgan.domain.answering.copying import aligned
from bertgan.domain.answering.growing import Growth
from bertgan.domain.answering.pairs import Ids
from bertgan.domain.layout import framed, in_text, opened
from bertgan.domain.noise import fold
from bertgan.domain.sampling.draw import bounded
from bertgan.domain.text.batching import pad
from bertgan.ports import (
    Alignment,
    Bools,
    CopyHead,
    Floats,
    Ints,
    Keys,
    Move,
    Prompts,
    Sampler,
    Tips,
    Turn,
    Vocabulary,
)

#: From answers so far, ``[prompts, answers, length]``, and candidates to follow each, which of
#: those must not.
Barred = Callable[[Ints, Ints], Bools]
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
    head: CopyHead
    vocabulary: Vocabulary
    #: The most tokens in an answer, and the most ids that the model reads.
    longest: int
    positions: int
    barred: Barred | None = None

    def best(self, prompts: Sequence[Ids], width: int) -> list[list[Found]]:
        """At least ``width`` answers to each prompt, if it has so many."""
        tree = _Tree(self, prompts, np.zeros((len(prompts), width), np.int32))
        tree.sums[:, 1:], found = -np.inf, [list[Found]() for _ in prompts]
        worst = np.full(len(prompts), -np.inf)
        for move in tree.moves(Growth(self.vocabulary.end, width + 1, self.head.coverage)):
            for sums, ended in (self.endings(move), True), (tree.sums + tree.unless_full, False):
                for row, at in np.argwhere(sums / (tree.counted + 1) > worst[:, None]):
                    found[row].append(tree.found(row, at, sums[row, at], ended))
                    if len(found[row]) >= width:
                        worst[row] = sorted(answer.score for answer in found[row])[-width]
            tree.grow(move)
            tree.sums[(tree.sums / tree.counted).max(1) <= worst] = -np.inf
        return found

    def endings(self, move: Move) -> Floats:
        """Return the log-probability of each of the beam's answers if it ends at this step."""
        ended: Floats = move.ended
        return ended

    def counts(self, ids: Ints) -> Any:
        """Return whether each answer's last token counts towards the length that divides its score.

        It does not if it ends the same three tokens for a third time. A loop's tokens are very
        likely, and would raise the mean. A repeat that the model is sure of costs nothing.
        """
        same = (ids[..., at : ids.shape[-1] - 2 + at] == ids[..., at - 3, None] for at in range(3))
        return ids.shape[-1] < 3 or np.logical_and.reduce(list(same)).sum(-1) < 3

    def drawn(
        self, prompts: Sequence[Ids], keys: Keys, top_k: int, temperature: float
    ) -> list[list[Found]]:
        """An answer for each of the ``[prompts, answers]`` keys, unless all its ways are barred."""
        tree, found = _Tree(self, prompts, keys), [dict[int, Found]() for _ in prompts]
        growth = Growth(self.vocabulary.end, top_k, self.head.coverage, float(bounded(temperature)))
        for move in tree.moves(growth):
            for sums, ended in (move.ended, True), (move.sums + tree.unless_full, False):
                for row, at in np.argwhere(np.isfinite(sums)):
                    found[row][at] = tree.found(row, at, sums[row, at], ended)
            tree.grow(move)
        return [[each[number] for number in sorted(each)] for each in found]


class _Tree:
    """Answers that grow a token at a time. Each sees only its prompt and its own earlier tokens,
    so no keys or values move when one answer takes the place of another.

    The device takes several steps at once, and this follows its moves afterwards.
    """

    def __init__(self, search: Search, prompts: Sequence[Ids], keys: Keys) -> None:
        vocabulary, words = search.vocabulary, search.head.words
        batch = pad([framed(vocabulary, prompt) for prompt in prompts], vocabulary.pad)
        self._search, self._first, self._keys = search, batch.lengths, keys
        self._limits = np.minimum(search.longest, search.positions - batch.lengths - 1)
        # A copied token counts for its word or, if it is none, for its first site.
        places = np.searchsorted(words, batch.ids).clip(max=len(words) - 1)
        sites = len(words) + (batch.ids[..., None] == batch.ids[:, None]).argmax(-1)
        choices = np.where(in_text(batch), np.where(words[places] == batch.ids, places, sites), -1)
        asked = Prompts(batch, search.head, choices)
        self._answers, self._tokens = search.sampler.begin(asked), asked.tokens
        self._ids = np.tile(opened(vocabulary, []), (*keys.shape, 1)).astype(np.int32)
        present = np.arange(batch.ids.shape[1]) < batch.lengths[:, None, None]
        self._visible = present.repeat(keys.shape[1], 1)
        self._prompts = batch.ids[:, None]
        self._alignment = Alignment(*np.zeros((2, *self._visible.shape), np.int32))
        #: How many of each answer's tokens count towards its length.
        self.counted = np.zeros(keys.shape, int)
        self._rows, self.sums = np.arange(len(keys))[:, None], np.zeros(keys.shape, np.float32)

    @property
    def length(self) -> int:
        return int(self._ids.shape[2]) - 1

    @property
    def unless_full(self) -> Floats:
        """``[prompts, 1]``: 0 where the answers can take no more tokens, and elsewhere −∞."""
        return np.where(self.length >= self._limits, 0, -np.inf)[:, None]

    def moves(self, growth: Growth) -> Iterator[Move]:
        """Until every answer is over. The caller must ``grow`` the tree by each."""
        while np.isfinite(self.sums).any():
            for move in map(Move._make, zip(*self._extended(growth), strict=True)):
                if (going := np.isfinite(self.sums).any(1, keepdims=True)).any():
                    sums, ended = (np.where(going, x, -np.inf) for x in (move.sums, move.ended))
                    yield move._replace(sums=sums, ended=ended)

    def grow(self, move: Move) -> None:
        rows, width = move.parents.shape
        self.sums = np.where(np.isfinite(self.unless_full), -np.inf, move.sums)
        themselves = np.broadcast_to(np.eye(width, dtype=bool), (rows, width, width))
        self._visible = np.concatenate([self._visible, themselves], 2)[self._rows, move.parents]
        self._ids = np.concatenate([self._ids[self._rows, move.parents], self._new(move)], 2)
        self.counted = self.counted[self._rows, move.parents] + self._search.counts(self._ids)
        before = Alignment(*(each[self._rows, move.parents] for each in self._alignment))
        self._alignment = aligned(before, self._ids[..., -1], self._prompts, np)

    def found(self, row: int, answer: int, total: float, ended: bool) -> Found:
        ids = self._ids[row, answer, 1:].tolist()
        score = float(total) / int(self.counted[row, answer] + ended)
        return Found(ids, score if ended else score - _UNENDED, ended)

    def _extended(self, growth: Growth) -> Move:
        """The next moves. Only the host can read text, so with barred words it checks each."""
        barred, width = self._search.barred, len(self.sums[0])
        steps = np.arange(1 if barred else self._answers.turns, dtype=np.int32)[:, None]
        lengths = self.length + steps
        allowed = np.ones((len(steps), *self._tokens[:, None].shape), bool)
        if not self.length:
            allowed[0] = self._tokens[:, None] != growth.end
        turns = Turn(
            self._visible.shape[2] + width * steps + np.arange(width),
            self._first + np.minimum(lengths, self._limits),
            fold(self._keys, lengths[..., None]),
            allowed.repeat(width, 2) if barred else allowed,
        )
        tips = Tips(self._ids[..., -1], self.sums, self._visible, *self._alignment)
        while True:
            moves = self._answers.extend(growth, tips, turns)
            if not barred:
                return moves
            move = Move(*(each[0] for each in moves))
            bad = barred(self._ids[self._rows, move.parents, 1:], self._new(move))[..., 0]
            bad &= np.isfinite(move.sums) & np.isfinite(self.sums).any(1, keepdims=True)
            if not bad.any():
                return moves
            turns.allowed[0, bad.nonzero()[0], move.parents[bad], move.choices[bad]] = False

    def _new(self, move: Move) -> Ints:
        """``[prompts, answers, 1]``: the tokens that a move adds."""
        tokens: Ints = self._tokens[self._rows, move.choices, None]
        return tokens
