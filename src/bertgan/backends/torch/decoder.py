"""Writing from left to right with a key-value cache."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from bertgan.backends.packing import Tokens
from bertgan.backends.shapes import DECODING_STEPS_ON_GPU, FIRST_ROOM, doubled, grown
from bertgan.backends.torch.bert import Cache, MaskedLM
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.step import Arrays
from bertgan.backends.torch.transfer import presence, send, send_all
from bertgan.domain.decoding.copying import copy_logits
from bertgan.ports.decoder import Beams, DecodingStep, Extension, Prompts, Queries, StepInputs
from bertgan.ports.rows import Alignment
from bertgan.ports.text import Bools


def fixed_shapes(device: torch.device) -> bool:
    """Whether steps keep their shapes. A CPU does better to compute only what is needed."""
    return device.type != "cpu"


@guarded
class TorchDecoder:
    @torch.no_grad()
    def __init__(self, model: MaskedLM, prompts: Prompts) -> None:
        self._model, device, batch = model, model.table.device, prompts.batch
        self._on, self._fixed = partial(send, device=device), fixed_shapes(device)
        self.steps_at_once = DECODING_STEPS_ON_GPU if self._fixed else 1
        #: The prompt in each row of the tensors.
        self._order, self._width = np.arange(len(batch.ids)), batch.ids.shape[1]
        self._tokens, self._choices = send_all((prompts.tokens, prompts.choices), device)
        self._cache = model.encoder.new_cache(*batch.ids.shape)
        sites = torch.arange(self._width, device=device)
        present = presence(batch.lengths, self._width, device)[:, None, None]
        tokens = Tokens(self._on(batch.ids), sites)
        self._states = model.encoder(tokens, present, Cache(self._cache, sites)).float()
        head = prompts.head
        self._words = head and model.decoder_of(self._on(np.r_[head.words, head.bonuses]))

    @torch.no_grad()
    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        (prompts, count), stop = beams.log_probs.shape, int(inputs.sites.max()) + 1
        if not self._fixed:
            self._drop_finished(np.isfinite(beams.log_probs).any(1), stop)
        room = self._make_room(stop, count)
        on, order, taken = self._on, self._order, []
        visible = grown(beams.visible, (prompts, count, room if self._fixed else stop))
        beams = Beams(*(on(each[order]) for each in beams._replace(visible=visible)))
        stacks = on(inputs.sites), *(on(x if x.shape[1] == 1 else x[:, order]) for x in inputs[1:])
        for each in map(StepInputs._make, zip(*stacks, strict=True)):
            beams, chosen = step(beams, each, self._tokens, partial(self._probs, each), Arrays)
            taken.append(chosen)
        rows = np.zeros(prompts, int)
        rows[order] = np.arange(len(order))
        return Extension(*(torch.stack(x).cpu().numpy()[:, rows] for x in zip(*taken, strict=True)))

    def _probs(self, inputs: StepInputs, beams: Beams, queries: Queries) -> Tensor:
        """Return the probability of each choice, as ``[prompts, beams, choices]``."""
        tokens = Tokens(queries.ids, queries.positions, torch.ones_like(queries.ids))
        x = self._model.encoder(tokens, queries.masks, Cache(self._cache, inputs.sites))
        x = self._model.transformed(x[:, -beams.tokens.shape[1] :])
        if not self._words:
            return torch.softmax(self._model.decoder(x), -1)
        words = self._tokens.shape[1] - self._width
        logits, products = self._words(x), x @ self._states.mT / x.shape[-1] ** 0.5
        alignment, copyable = Alignment(beams.matched, beams.covered), self._choices[:, None] >= 0
        copied = copy_logits(products, logits[..., words:], alignment, copyable, torch)
        probs = torch.cat([logits[..., :words], copied], -1).softmax(-1)
        copied = probs[..., words:].clone()
        probs[..., words:] = 0
        return probs.scatter_add_(-1, self._choices.clamp(min=0)[:, None].expand_as(copied), copied)

    def _make_room(self, sites: int, beams: int) -> int:
        """Grow the cache to hold this many sites, and return how many it then holds."""
        least = FIRST_ROOM * beams * (1 if self._fixed else 2)
        room: int = self._width + doubled(sites - self._width, least)
        for number, layer in enumerate(self._cache):
            if room > layer.shape[2]:
                # Only fixed shapes read the unused sites, which must then hold no NaN.
                new = layer.new_zeros if self._fixed else layer.new_empty
                self._cache[number] = new(*layer.shape[:2], room, layer.shape[3])
                self._cache[number][:, :, : layer.shape[2]] = layer
        return room

    def _drop_finished(self, going: Bools, sites: int) -> None:
        """Move the last prompts that are still going into the rows of those that have finished."""
        kept = going[self._order]
        if (count := int(kept.sum())) == len(kept):
            return
        free, moved = np.flatnonzero(~kept[:count]), count + np.flatnonzero(kept[count:])
        for layer in self._cache:
            layer[free, :, :sites] = layer[moved, :, :sites]
        self._cache = [layer[:count] for layer in self._cache]
        rows = np.arange(count)
        rows[free] = moved
        self._order, self._states = self._order[rows], self._states[rows]
        if self._words:
            self._tokens, self._choices = self._tokens[rows], self._choices[rows]
