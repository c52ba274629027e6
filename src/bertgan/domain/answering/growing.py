"""Adding a token to every answer, in any array library and with fixed shapes.

The namespace ``xp`` is that of :mod:`bertgan.domain.sampling.draw`, with ``where``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

from bertgan.domain.answering.copying import aligned
from bertgan.domain.sampling.draw import perturbed
from bertgan.ports import Alignment, Move, Tips, Turn


@dataclass(frozen=True)
class Growth:
    """A step of beam search or, given a temperature, of random draws."""

    end: int
    #: How many of each answer's likeliest choices are looked at.
    top_k: int
    #: Whether odd heads see only the part of the prompt that the answer has not used.
    coverage: bool
    temperature: float | None = None

    def __call__(
        self, tips: Tips, turn: Turn, tokens: Any, model: Callable[[Tips], Any], xp: Any
    ) -> tuple[Tips, Move]:
        visible = tips.visible | (xp.indices(tips.visible) == turn.sites[:, None])
        width = tips.covered.shape[-1]
        unused = xp.concatenate([tips.covered == 0, visible[..., width:]], -1)
        masks = xp.stack([visible, visible & unused if self.coverage else visible], 1)
        shares = model(tips._replace(visible=masks)) * turn.allowed
        shares, choices = xp.top_k(shares, min(self.top_k, shares.shape[-1]))
        rows, log_probs = xp.indices(tips.sums.T)[:, None], xp.log(shares)
        candidates, totals = tokens[rows[..., None], choices], tips.sums[..., None] + log_probs
        if self.temperature:
            at = perturbed(log_probs, candidates, turn.keys, self.temperature, xp).argmax(-1)
            own = xp.indices(tips.sums) + 0 * rows
            sums, ends = totals[rows, own, at], candidates[rows, own, at] == self.end
            going, ended = xp.where(ends, -inf, sums), xp.where(ends, sums, -inf)
            move = Move(own, choices[rows, own, at], going, ended)
        else:
            move = _best(totals, choices, candidates == self.end, rows, xp)
        new, parents = tokens[rows, move.choices], (rows, move.parents)
        before = Alignment(tips.matched[parents], tips.covered[parents])
        alignment = aligned(before, new, tokens[:, None, -width:], xp)
        return Tips(new, move.sums, visible[parents], *alignment), move


def _best(totals: Any, choices: Any, ends: Any, rows: Any, xp: Any) -> Move:
    """The beam's width of answers go on, and each of the old ones may also end here."""
    prompts, width, count = totals.shape
    ended = xp.amax(xp.where(ends, totals, -inf), -1)
    sums, at = xp.top_k(xp.where(ends, -inf, totals).reshape(prompts, -1), width)
    return Move(at // count, choices.reshape(prompts, -1)[rows, at], sums, ended)
