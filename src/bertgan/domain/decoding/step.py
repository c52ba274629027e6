"""One decoding step, which adds a token to every beam, in any array library and with fixed shapes.

The namespace ``xp`` is that of :mod:`bertgan.domain.sampling.draw`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from bertgan.domain.decoding.copying import aligned
from bertgan.domain.sampling.draw import gumbel_scores
from bertgan.ports.decoder import Beams, Extension, StepInputs
from bertgan.ports.rows import Alignment


@dataclass(frozen=True)
class NextToken:
    """A step of beam search or, given a temperature, of random draws."""

    #: The token that ends a text.
    end: int
    #: How many of each beam's likeliest choices are looked at.
    top_k: int
    #: Whether odd heads see only the part of the prompt that the beam has not used.
    coverage: bool
    temperature: float | None = None

    def __call__(
        self, beams: Beams, inputs: StepInputs, tokens: Any, model: Callable[..., Any], xp: Any
    ) -> tuple[Beams, Extension]:
        width = beams.covered.shape[-1]
        visible = beams.visible | (xp.indices(beams.visible) == inputs.sites[:, None])
        masks = [visible]
        if self.coverage:
            masks.append(visible & xp.concatenate([beams.covered == 0, visible[..., width:]], -1))
        probs = model(beams, xp.stack(masks, 1)) * inputs.allowed
        probs, choices = xp.top_k(probs, min(self.top_k, probs.shape[-1]))
        rows, log_probs = xp.indices(beams.log_probs.T)[:, None], xp.log(probs)
        candidates = tokens[rows[..., None], choices]
        totals = beams.log_probs[..., None] + log_probs
        if self.temperature:
            at = gumbel_scores(log_probs, candidates, inputs.keys, self.temperature, xp).argmax(-1)
            own = xp.indices(beams.log_probs) + 0 * rows
            total, ends = totals[rows, own, at], candidates[rows, own, at] == self.end
            going, ended = xp.where(ends, -inf, total), xp.where(ends, total, -inf)
            chosen = Extension(own, choices[rows, own, at], going, ended)
        else:
            chosen = _best(totals, choices, candidates == self.end, rows, xp)
        new, parents = tokens[rows, chosen.choices], (rows, chosen.parents)
        before = Alignment(beams.matched[parents], beams.covered[parents])
        alignment = aligned(before, new, tokens[:, None, -width:], xp)
        return Beams(new, chosen.log_probs, visible[parents], *alignment), chosen


def _best(totals: Any, choices: Any, ends: Any, rows: Any, xp: Any) -> Extension:
    """Keep the likeliest continuations. Each of the old beams may also end here."""
    prompts, beams, count = totals.shape
    ended = xp.amax(xp.where(ends, totals, -inf), -1)
    best, at = xp.top_k(xp.where(ends, -inf, totals).reshape(prompts, -1), beams)
    return Extension(at // count, choices.reshape(prompts, -1)[rows, at], best, ended)
