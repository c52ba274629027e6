"""Writing from left to right: the likeliest texts by beam search, or random ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bertgan.domain.decoding.copying import aligned
from bertgan.domain.decoding.step import NextToken
from bertgan.domain.layout import framed, in_text, opened
from bertgan.domain.noise import fold
from bertgan.domain.rows import Ids
from bertgan.domain.sampling.draw import clip_temperature
from bertgan.domain.text.batching import pad
from bertgan.ports import Sampler
from bertgan.ports.decoder import Beams, Extension, Prompts, StepInputs
from bertgan.ports.rows import Alignment, CopyHead
from bertgan.ports.text import Bools, Floats, Ints, Keys, Vocabulary

#: Takes the beams' ids, ``[prompts, beams, length]``, and candidates to follow each beam. Returns
#: which of the candidates are forbidden.
Barred = Callable[[Ints, Ints], Bools]
# This is taken from the score of a text that did not end, so that it loses to a fair one that did.
_UNENDED = 1.0


class Found(NamedTuple):
    """A text that a search found."""

    ids: list[int]
    #: The mean log-probability of its tokens. A sum would favour answers that leave things out.
    score: float
    #: False if it was stopped at the length limit.
    ended: bool


@dataclass(frozen=True)
class Search:
    """Decodes with a generator that was trained to write from left to right."""

    sampler: Sampler
    head: CopyHead
    vocabulary: Vocabulary
    #: The most tokens in a text.
    longest: int
    #: The most ids that the model reads.
    positions: int
    barred: Barred | None = None

    def best(self, prompts: Sequence[Ids], width: int) -> list[list[Found]]:
        """Return at least ``width`` answers to each prompt, if it has so many."""
        state = _Decoding(self, prompts, np.zeros((len(prompts), width), np.int32))
        state.log_probs[:, 1:] = -np.inf  # the beams begin alike, so only one counts
        found, worst = [list[Found]() for _ in prompts], np.full(len(prompts), -np.inf)
        for chosen in state.steps(NextToken(self.vocabulary.end, width + 1, self.head.coverage)):
            cut_off = np.where(state.full, state.log_probs, -np.inf)
            for totals, ended in (self.endings(chosen), True), (cut_off, False):
                for row, beam in np.argwhere(totals / (state.counted + 1) > worst[:, None]):
                    found[row].append(state.found(row, beam, totals[row, beam], ended))
                    if len(found[row]) >= width:
                        worst[row] = sorted(answer.score for answer in found[row])[-width]
            state.advance(chosen)
            state.log_probs[(state.log_probs / state.counted).max(1) <= worst] = -np.inf
        return found

    def drawn(
        self, prompts: Sequence[Ids], keys: Keys, top_k: int, temperature: float
    ) -> list[list[Found]]:
        """Draw a text for each of the ``[prompts, texts]`` keys, unless every way is barred."""
        state, found = _Decoding(self, prompts, keys), [dict[int, Found]() for _ in prompts]
        heat = float(clip_temperature(temperature))
        for chosen in state.steps(NextToken(self.vocabulary.end, top_k, self.head.coverage, heat)):
            cut_off = np.where(state.full, chosen.log_probs, -np.inf)
            for totals, ended in (chosen.ended, True), (cut_off, False):
                for row, beam in np.argwhere(np.isfinite(totals)):
                    found[row][beam] = state.found(row, beam, totals[row, beam], ended)
            state.advance(chosen)
        return [[each[beam] for beam in sorted(each)] for each in found]

    def endings(self, chosen: Extension) -> Floats:
        """Return the log-probability of each beam if it ends at this step."""
        ended: Floats = chosen.ended
        return ended

    def counts(self, ids: Ints) -> Any:
        """Return whether each beam's last token counts towards the length that divides its score.

        It does not if it ends the same three tokens for a third time. A loop's tokens are very
        likely, and would raise the mean. A repeat that the model is sure of costs nothing.
        """
        same = (ids[..., at : ids.shape[-1] - 2 + at] == ids[..., at - 3, None] for at in range(3))
        return ids.shape[-1] < 3 or np.logical_and.reduce(list(same)).sum(-1) < 3


class _Decoding:
    """The host's copy of the beams. The device takes several steps, and this then follows them."""

    def __init__(self, search: Search, prompts: Sequence[Ids], keys: Keys) -> None:
        vocabulary, words = search.vocabulary, search.head.words
        batch = pad([framed(vocabulary, prompt) for prompt in prompts], vocabulary.pad)
        self._search, self._batch, self._keys = search, batch, keys
        self._limits = np.minimum(search.longest, search.positions - batch.lengths - 1)
        # A copied token's probability goes to its word or, if it has none, to its first site.
        places = np.searchsorted(words, batch.ids).clip(max=len(words) - 1)
        sites = len(words) + (batch.ids[..., None] == batch.ids[:, None]).argmax(-1)
        choices = np.where(in_text(batch), np.where(words[places] == batch.ids, places, sites), -1)
        asked = Prompts(batch, search.head, choices)
        self._decoder, self._tokens = search.sampler.begin(asked), asked.tokens
        self._rows = np.arange(len(keys))[:, None]
        self._ids = np.tile(opened(vocabulary, []), (*keys.shape, 1)).astype(np.int32)
        present = np.arange(batch.ids.shape[1]) < batch.lengths[:, None, None]
        self._visible = present.repeat(keys.shape[1], 1)
        self._alignment = Alignment(*np.zeros((2, *self._visible.shape), np.int32))
        self.log_probs = np.zeros(keys.shape, np.float32)
        #: How many of each beam's tokens count towards its length.
        self.counted = np.zeros(keys.shape, int)

    @property
    def length(self) -> int:
        return int(self._ids.shape[2]) - 1

    @property
    def full(self) -> Bools:
        """``[prompts, 1]``: whether the beams can take no more tokens."""
        return self.length >= self._limits[:, None]

    def steps(self, step: NextToken) -> Iterator[Extension]:
        """Yield each step until every beam has finished. The caller must ``advance`` by each."""
        while np.isfinite(self.log_probs).any():
            for parents, choices, *totals in zip(*self._extended(step), strict=True):
                if (going := np.isfinite(self.log_probs).any(1, keepdims=True)).any():
                    yield Extension(parents, choices, *np.where(going, totals, -np.inf))

    def advance(self, chosen: Extension) -> None:
        (rows, beams), parents = chosen.parents.shape, (self._rows, chosen.parents)
        self.log_probs = np.where(self.full, -np.inf, chosen.log_probs)
        themselves = np.broadcast_to(np.eye(beams, dtype=bool), (rows, beams, beams))
        self._visible = np.concatenate([self._visible, themselves], 2)[parents]
        self._ids = np.concatenate([self._ids[parents], self._new_tokens(chosen)], 2)
        self.counted = self.counted[parents] + self._search.counts(self._ids)
        before = Alignment(*(each[parents] for each in self._alignment))
        self._alignment = aligned(before, self._ids[..., -1], self._batch.ids[:, None], np)

    def found(self, row: int, beam: int, total: float, ended: bool) -> Found:
        score = float(total) / int(self.counted[row, beam] + ended)
        return Found(self._ids[row, beam, 1:].tolist(), score - _UNENDED * (not ended), ended)

    def _extended(self, step: NextToken) -> Extension:
        """Take the next steps. Only the host can read text, so with barred words it takes one."""
        barred, width = self._search.barred, len(self.log_probs[0])
        steps = np.arange(1 if barred else self._decoder.steps_at_once, dtype=np.int32)[:, None]
        lengths = self.length + steps
        allowed = np.ones((len(steps), *self._tokens[:, None].shape), bool)
        if not self.length:
            allowed[0] = self._tokens[:, None] != step.end
        inputs = StepInputs(
            self._visible.shape[2] + width * steps + np.arange(width),
            self._batch.lengths + np.minimum(lengths, self._limits),
            fold(self._keys, lengths[..., None]),
            allowed.repeat(width, 2) if barred else allowed,
        )
        beams = Beams(self._ids[..., -1], self.log_probs, self._visible, *self._alignment)
        while True:
            taken = self._decoder.extend(step, beams, inputs)
            if not barred:
                return taken
            chosen = Extension(*(each[0] for each in taken))
            texts = self._ids[self._rows, chosen.parents, 1:]
            bad = barred(texts, self._new_tokens(chosen))[..., 0] & np.isfinite(chosen.log_probs)
            bad &= np.isfinite(self.log_probs).any(1, keepdims=True)
            if not bad.any():
                return taken
            inputs.allowed[0, bad.nonzero()[0], chosen.parents[bad], chosen.choices[bad]] = False

    def _new_tokens(self, chosen: Extension) -> Ints:
        """``[prompts, beams, 1]``"""
        tokens: Ints = self._tokens[self._rows, chosen.choices, None]
        return tokens
