"""One decoding step, which adds a token to every beam, in any array library and with fixed shapes.

The namespace ``xp`` is that of :mod:`bertgan.domain.sampling.draw`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from bertgan.domain.decoding.copying import aligned
from bertgan.domain.sampling.draw import gumbel_scores, outside_nucleus
from bertgan.ports.decoder import Beams, Extension, Queries, StepInputs
from bertgan.ports.rows import Alignment

# This is added to each probability, so that a token that is forced cannot have underflowed to 0.
_TINY = 1e-30


@dataclass(frozen=True)
class NextToken:
    """A step of beam search or, given a temperature, of random draws."""

    #: The token that ends a text.
    end: int
    #: How many of each beam's likeliest choices are looked at.
    top_k: int
    #: Whether odd-numbered attention heads see only the prompt's positions with ``covered == 0``.
    coverage: bool
    pseudo_mask: int | None
    temperature: float | None = None
    top_p: float = 1.0

    def __call__(
        self, beams: Beams, inputs: StepInputs, tokens: Any, model: Callable[..., Any], xp: Any
    ) -> tuple[Beams, Extension]:
        count, width = beams.covered.shape[1:]
        visible = beams.visible | (xp.indices(beams.visible) == inputs.sites[:count, None])
        probs = model(beams, self._queries(beams, inputs, visible, xp))
        probs = (probs + _TINY if tokens is None else probs) * inputs.allowed
        probs, choices = xp.top_k(probs, min(self.top_k, probs.shape[-1]))
        rows, log_probs = xp.indices(beams.log_probs.T)[:, None], xp.log(probs)
        candidates = choices if tokens is None else tokens[rows[..., None], choices]
        totals = beams.log_probs[..., None] + log_probs
        if self.temperature:
            scores = gumbel_scores(log_probs, candidates, inputs.keys, self.temperature, xp)
            if self.top_p < 1:
                outside = outside_nucleus(log_probs, self.temperature, self.top_p)
                scores = xp.where(outside, -inf, scores)
            own = xp.indices(beams.log_probs) + 0 * rows  # broadcast to [prompts, beams]
            at = rows, own, scores.argmax(-1)
            total, ends = totals[at], candidates[at] == self.end
            going, ended = xp.where(ends, -inf, total), xp.where(ends, total, -inf)
            chosen = Extension(own, choices[at], going, ended)
        else:
            chosen = _best(totals, choices, candidates == self.end, rows, xp)
        new, parents = chosen.choices, (rows, chosen.parents)
        alignment = Alignment(beams.matched[parents], beams.covered[parents])
        if tokens is not None:
            new = tokens[rows, new]
            alignment = aligned(alignment, new, tokens[:, None, -width:], xp)
        return Beams(new, chosen.log_probs, visible[parents], *alignment), chosen

    def _queries(self, beams: Beams, inputs: StepInputs, visible: Any, xp: Any) -> Queries:
        count, width = beams.covered.shape[1:]
        masks = [visible]
        if self.coverage:
            masks.append(visible & xp.concatenate([beams.covered == 0, visible[..., width:]], -1))
        real = Queries(
            beams.tokens, inputs.positions[:, None] + 0 * beams.tokens, xp.stack(masks, 1)
        )
        if self.pseudo_mask is None:
            return real
        themselves = xp.indices(visible) == inputs.sites[count:, None]
        pseudo = 0 * real.ids + self.pseudo_mask, real.positions + 1, real.masks | themselves
        return Queries(*map(xp.concatenate, zip(real, pseudo, strict=True), (1, 1, 2)))


def _best(totals: Any, choices: Any, ends: Any, rows: Any, xp: Any) -> Extension:
    """Keep the likeliest continuations. Each of the old beams may also end here."""
    prompts, beams, count = totals.shape
    ended = xp.amax(xp.where(ends, totals, -inf), -1)
    best, at = xp.top_k(xp.where(ends, -inf, totals).reshape(prompts, -1), beams)
    return Extension(at // count, choices.reshape(prompts, -1)[rows, at], best, ended)
