"""The Answers port."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bertgan.backends.shapes import FIRST_ROOM, TURNS_ON_GPU, doubled, grown
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.step import Arrays
from bertgan.backends.torch.transfer import presence, send
from bertgan.domain.answering.copying import copy_logits
from bertgan.ports import Alignment, Bools, Grow, Move, Prompts, Tips, Turn


def fixed_shapes(device: torch.device) -> bool:
    """Whether steps keep their shapes. A CPU does better to compute only what is needed."""
    return device.type != "cpu"


@guarded
class TorchAnswers:
    """``model`` is a ``SiteBert``."""

    @torch.no_grad()
    def __init__(self, model: Any, prompts: Prompts) -> None:
        self._model, device, batch = model, model.words.device, prompts.batch
        self._on, self._fixed = partial(send, device=device), fixed_shapes(device)
        self.turns = TURNS_ON_GPU if self._fixed else 1
        #: The prompt in each row of the tensors.
        self._order, self._width = np.arange(len(batch.ids)), batch.ids.shape[1]
        self._tokens, self._choices = self._on(prompts.tokens), self._on(prompts.choices)
        x = model.embedded(self._tokens[:, -self._width :], model.positions[: self._width])
        present, self._memories = presence(batch.lengths, self._width, device)[:, None, None], []
        for layer in model.layers:
            self._memories.append(layer.remembered(x))
            x = layer.attending(x, self._memories[-1], present)
        outputs = self._on(np.r_[prompts.head.words, prompts.head.bonuses])
        self._states, self._words = x.float(), model.decoder_of(outputs)

    @torch.no_grad()
    def extend(self, grow: Grow, tips: Tips, turns: Turn) -> Move:
        (prompts, count), stop = tips.sums.shape, int(turns.sites.max()) + 1
        if not self._fixed:
            self._keep(np.isfinite(tips.sums).any(1), stop)
        room = self._width + doubled(
            stop - self._width, FIRST_ROOM * count * (1 if self._fixed else 2)
        )
        for number, memory in enumerate(self._memories):
            if room > memory.shape[2]:
                # Only fixed shapes read the unused sites, which must then hold no NaN.
                new = memory.new_zeros if self._fixed else memory.new_empty
                self._memories[number] = new(*memory.shape[:2], room, memory.shape[3])
                self._memories[number][:, :, : memory.shape[2]] = memory
        on, order, moves = self._on, self._order, []
        visible = grown(tips.visible[order], (len(order), count, room if self._fixed else stop))
        tips = Tips(
            on(tips.tokens[order]),
            on(tips.sums[order]),
            on(visible),
            *(on(x[order]) for x in tips[3:]),
        )
        stacks = on(turns.sites), *(on(each.take(order, 1)) for each in turns[1:])
        for turn in map(Turn._make, zip(*stacks, strict=True)):
            tips, move = grow(tips, turn, self._tokens, partial(self._shares, turn), Arrays)
            moves.append(move)
        rows = np.zeros(prompts, int)
        rows[order] = np.arange(len(order))
        return Move(*(torch.stack(x).cpu().numpy()[:, rows] for x in zip(*moves, strict=True)))

    def _shares(self, turn: Turn, tips: Tips) -> Tensor:
        """``[prompts, answers, choices]``"""
        model, seen = self._model, tips.visible[:, np.arange(self._model.layers[0].heads) % 2]
        x = model.embedded(tips.tokens, model.positions[turn.positions, None] + model.second_type)
        for layer, memory in zip(model.layers, self._memories, strict=True):
            memory.index_copy_(2, turn.sites, layer.remembered(x))
            x = layer.attending(x, memory[:, :, : seen.shape[-1]], seen)
        x = model.head[:-1](x.float())
        logits, words = self._words(x), self._tokens.shape[1] - self._width
        products, alignment = x @ self._states.mT / x.shape[-1] ** 0.5, Alignment(*tips[3:])
        copyable = self._choices[:, None] >= 0
        copied = copy_logits(products, logits[..., words:], alignment, copyable, torch)
        shares = torch.cat([logits[..., :words], copied], -1).softmax(-1)
        copied = shares[..., -self._width :].clone()
        shares[..., -self._width :] = 0
        return shares.scatter_add_(
            -1, self._choices.clamp(min=0)[:, None].expand_as(copied), copied
        )

    def _keep(self, going: Bools, sites: int) -> None:
        """Move the last prompts that are still going into the rows of those that are over."""
        kept = going[self._order]
        if (count := int(kept.sum())) == len(kept):
            return
        free, moved = np.flatnonzero(~kept[:count]), count + np.flatnonzero(kept[count:])
        for memory in self._memories:
            memory[free, :, :sites] = memory[moved, :, :sites]
        self._memories = [memory[:count] for memory in self._memories]
        rows = np.arange(count)
        rows[free] = moved
        self._order, self._tokens = self._order[rows], self._tokens[rows]
        self._choices, self._states = self._choices[rows], self._states[rows]
