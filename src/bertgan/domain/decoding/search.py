"""Writing from left to right: the likeliest texts by beam search, or random ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bertgan.domain.decoding.copying import aligned
from bertgan.domain.decoding.step import NextToken
from bertgan.domain.layout import in_text
from bertgan.domain.noise import fold
from bertgan.domain.sampling.draw import clip_temperature
from bertgan.domain.template import Ids, Template
from bertgan.domain.text.batching import pad
from bertgan.ports import Sampler
from bertgan.ports.decoder import Beams, Extension, Prompts, StepInputs
from bertgan.ports.rows import Alignment, CopyHead
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys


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
    template: Template
    #: The most tokens in a text.
    longest: int
    #: Says whether the last of some ids completes something that must not be written.
    barred: Callable[[list[int]], bool] | None = None
    #: Whether beams are scored exactly as transformers' ``generate`` scores them.
    as_transformers: bool = False
    #: The tokens that every text begins with. Only a model with no copy head can be given any.
    prefix: Ids = ()
    #: The fewest tokens in a text.
    shortest: int = 1

    def best(self, prompts: Sequence[Ids], width: int) -> list[list[Found]]:
        """Return at least ``width`` answers to each prompt, if it has so many."""
        state = _Decoding(self, prompts, np.zeros((len(prompts), width), np.int32))
        state.log_probs[:, 1:] = -np.inf  # the beams begin alike, so only one counts
        found, worst = [list[Found]() for _ in prompts], np.full(len(prompts), -np.inf)
        for chosen in state.steps(self._step(width + 1)):
            cut_off = np.where(state.full, state.log_probs, -np.inf)
            endings = np.where(state.full & (not self.penalty), -np.inf, self._endings(chosen))
            for totals, ended in (endings, True), (cut_off, False):
                for row, beam in np.argwhere(totals / (state.counted + 1) > worst[:, None]):
                    found[row].append(state.found(row, beam, totals[row, beam], ended))
                    if len(found[row]) >= width:
                        worst[row] = sorted(answer.score for answer in found[row])[-width]
            state.advance(chosen)
            state.log_probs[(state.log_probs / state.counted).max(1) <= worst] = -np.inf
        return found

    def drawn(
        self, prompts: Sequence[Ids], keys: Keys, top_k: int, temperature: float, top_p: float = 1
    ) -> list[list[Found]]:
        """Draw a text for each of the ``[prompts, texts]`` keys, unless every way is barred."""
        state, found = _Decoding(self, prompts, keys), [dict[int, Found]() for _ in prompts]
        for chosen in state.steps(self._step(top_k, float(clip_temperature(temperature)), top_p)):
            cut_off = np.where(state.full, chosen.log_probs, -np.inf)
            for totals, ended in (chosen.ended, True), (cut_off, False):
                for row, beam in np.argwhere(np.isfinite(totals)):
                    found[row][beam] = state.found(row, beam, totals[row, beam], ended)
            state.advance(chosen)
        return [[each[beam] for beam in sorted(each)] for each in found]

    @property
    def penalty(self) -> float:
        """What a text loses if it does not end. In transformers it loses nothing."""
        return 0.0 if self.as_transformers and not self.template.head else 1.0

    def counts(self, ids: Ints) -> Any:
        """Return whether each beam's last token counts towards the length that divides its score.

        It does not if it ends the same three tokens for a third time. A loop's tokens are very
        likely, and would raise the mean. A repeat that the model is sure of costs nothing.
        """
        if self.as_transformers or ids.shape[-1] < 3:
            return True
        same = (ids[..., at : ids.shape[-1] - 2 + at] == ids[..., at - 3, None] for at in range(3))
        return np.logical_and.reduce(list(same)).sum(-1) < 3

    def _endings(self, chosen: Extension) -> Floats:
        """Return the log-probability of each beam if it ends at this step.

        transformers lets a beam end only if that is among the step's likeliest choices.
        """
        least = np.sort(np.c_[chosen.log_probs, chosen.ended])[:, -chosen.log_probs.shape[1], None]
        return np.where(self.as_transformers & (chosen.ended < least), -np.inf, chosen.ended)

    def _step(self, top_k: int, *drawing: float) -> NextToken:
        template = self.template
        coverage = bool(template.head and template.head.coverage)
        return NextToken(template.end, top_k, coverage, template.pseudo_mask, *drawing)


class _Decoding:
    """The host's copy of the beams. The device takes several steps, and this then follows them."""

    def __init__(self, search: Search, prompts: Sequence[Ids], keys: Keys) -> None:
        template = search.template
        batch = pad(list(map(template.framed, prompts)))
        self._search, self._batch, self._keys = search, batch, keys
        self._limits = np.minimum(search.longest, list(map(template.room, prompts)))
        asked = _with_choices(batch, template.head) if template.head else Prompts(batch)
        self._decoder, self._tokens = search.sampler.begin(asked), asked.tokens
        self._rows = np.arange(len(keys))[:, None]
        self._ids: Ints = np.full((*keys.shape, 1), template.opening, np.int32)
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
        self._ids = self._longer(chosen)
        self.counted = self.counted[parents] + self._search.counts(self._ids)
        if self._tokens is not None:
            before = Alignment(*(each[parents] for each in self._alignment))
            self._alignment = aligned(before, self._ids[..., -1], self._batch.ids[:, None], np)

    def found(self, row: int, beam: int, total: float, ended: bool) -> Found:
        score = float(total) / int(self.counted[row, beam] + ended)
        return Found(
            self._ids[row, beam, 1:].tolist(), score - self._search.penalty * (not ended), ended
        )

    def _extended(self, step: NextToken) -> Extension:
        """Take the next steps. Only the host can read text, so with barred words it takes one."""
        barred, width = self._search.barred, len(self.log_probs[0])
        steps = np.arange(1 if barred else self._decoder.steps_at_once, dtype=np.int32)[:, None]
        lengths, queries = self.length + steps, width * (1 + (step.pseudo_mask is not None))
        allowed = np.array([self._allowed(length) for [length] in lengths])[:, None, None]
        inputs = StepInputs(
            self._visible.shape[2] + width * steps + np.arange(queries),
            self._batch.lengths + np.minimum(lengths, self._limits),
            fold(self._keys, lengths[..., None]),
            np.tile(allowed, (1, *self._keys.shape, 1)) if barred else allowed,
        )
        beams = Beams(self._ids[..., -1], self.log_probs, self._visible, *self._alignment)
        going = np.isfinite(self.log_probs).any(1, keepdims=True)
        while True:
            taken = self._decoder.extend(step, beams, inputs)
            if not barred or self.length < len(self._search.prefix):
                return taken
            chosen = Extension(*(each[0] for each in taken))
            bad = going & np.isfinite(chosen.log_probs)
            bad[bad] = list(map(barred, self._longer(chosen)[bad, 1:].tolist()))
            if not bad.any():
                return taken
            inputs.allowed[0, bad.nonzero()[0], chosen.parents[bad], chosen.choices[bad]] = False

    def _allowed(self, length: int) -> Bools:
        """Return the choices that any text of this length may take next."""
        search, end = self._search, self._search.template.end
        if self._tokens is None:
            allowed = np.array(search.template.allowed)
            tokens = np.arange(len(allowed))
        else:  # a position that holds the end token is never copied, so any row will do
            assert search.template.head
            tokens = np.r_[search.template.head.words, np.full(self._batch.ids.shape[1], -1)]
            allowed = np.ones(len(tokens), bool)
        if length < len(search.prefix):
            return np.asarray(tokens == search.prefix[length])
        return np.asarray(allowed & ((tokens != end) | (length >= search.shortest)))

    def _longer(self, chosen: Extension) -> Ints:
        """Return the new beams' ids, as ``[prompts, beams, length]``."""
        new = chosen.choices if self._tokens is None else self._tokens[self._rows, chosen.choices]
        return np.dstack([self._ids[self._rows, chosen.parents], new.astype(np.int32)])


def _with_choices(batch: Batch, head: CopyHead) -> Prompts:
    """A copied token's probability goes to its word or, if it has none, to its first position."""
    places = np.searchsorted(head.words, batch.ids).clip(max=len(head.words) - 1)
    sites = len(head.words) + (batch.ids[..., None] == batch.ids[:, None]).argmax(-1)
    choices = np.where(head.words[places] == batch.ids, places, sites)
    return Prompts(batch, head, np.where(in_text(batch), choices, -1))
