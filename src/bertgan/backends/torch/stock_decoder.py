"""Decoding with transformers' own key-value cache, which has a row for each unfinished beam."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bertgan.backends.shapes import grown
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.step import Arrays
from bertgan.backends.torch.stock import reported
from bertgan.backends.torch.transfer import send
from bertgan.errors import BertganError
from bertgan.ports.decoder import Beams, DecodingStep, Extension, StepInputs
from bertgan.ports.text import Batch, Ints


@guarded
class StockDecoder:
    steps_at_once = 1

    @torch.no_grad()
    def __init__(self, model: Any, prompts: Batch) -> None:
        self._model, self._on = model, partial(send, device=model.device)
        self._two_parts, self._cache = model.config.is_encoder_decoder, None
        count, width = prompts.ids.shape
        # The prompt that each row of the cache belongs to, and each beam's row.
        self._owners, self._rows = np.arange(count), np.arange(count)[:, None]
        self._site, self._probs = -1, torch.empty(0)
        # A causal model's prompts are padded on the left, so that they all end together.
        columns = np.arange(width) - (0 if self._two_parts else width - prompts.lengths[:, None])
        self._present = (columns >= 0) & (columns < prompts.lengths[:, None])
        ids = self._on(prompts.ids[self._owners[:, None], columns.clip(0)])
        inputs = {"input_ids": ids, "attention_mask": self._on(self._present).long()}
        with reported(model, torch.float32, width):
            if self._two_parts:
                self._states = model.get_encoder()(**inputs).last_hidden_state
            elif width:
                positions = self._on(columns.clip(0))
                self._keep(model.base_model(**inputs, position_ids=positions, use_cache=True))

    @torch.no_grad()
    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        inputs = StepInputs(*(each[0] for each in inputs))
        (count, width), site = beams.log_probs.shape, int(inputs.sites[0])
        going = np.flatnonzero(np.isfinite(beams.log_probs).any(1))
        if site != self._site:  # a step that is given again needs no second pass
            self._site, self._probs = site, self._read(beams, inputs.positions, going)
        beams = beams._replace(visible=grown(beams.visible, (count, width, site + width)))
        allowed = inputs.allowed if len(inputs.allowed) == 1 else inputs.allowed[going]
        given = inputs.sites, inputs.positions[going], inputs.keys[going], allowed
        _, taken = step(
            Beams(*(self._on(each[going]) for each in beams)),
            StepInputs(*map(self._on, given)),
            None,
            lambda *_: self._probs,
            Arrays,
        )
        places = np.searchsorted(going, np.arange(count)).clip(max=len(going) - 1)
        chosen = Extension(*(each.cpu().numpy()[places] for each in taken))
        self._rows = np.take_along_axis(self._read_rows, chosen.parents, 1)
        return Extension(*(each[None] for each in chosen))

    def _read(self, beams: Beams, positions: Ints, going: Ints) -> Tensor:
        """Run the model on the unfinished beams. Return ``[going prompts, beams, tokens]``."""
        live = np.isfinite(beams.log_probs)
        self._reorder(np.broadcast_to(self._rows, live.shape)[live])
        self._read_rows = (live.cumsum().reshape(live.shape) - 1).clip(0)
        ids, mask = self._on(beams.tokens[live, None]).long(), self._present[self._owners]
        if self._two_parts:
            inputs = {"decoder_input_ids": ids, "encoder_outputs": (self._states,)}
        else:
            written = 1 + int(positions[self._owners[0]] - mask[0].sum())
            mask = np.pad(mask, ((0, 0), (0, written)), constant_values=True)
            inputs = {"input_ids": ids, "position_ids": self._on(positions[self._owners, None])}
        with reported(self._model, torch.float32, mask.shape[1]):
            cached = {"attention_mask": self._on(mask).long(), "cache": self._cache}
            output = self._keep(self._model(**inputs, **cached, use_cache=True))
        probs: Tensor = output.logits[:, 0].float().softmax(-1)
        if not live[going].all():
            probs = probs[self._on(self._read_rows[going])]
        return probs.view(len(going), live.shape[1], -1)

    def _reorder(self, rows: Ints) -> None:
        """Give each new row the cache of the old one that it continues."""
        cache: Any = self._cache
        same_prompts = np.array_equal(self._owners[rows], self._owners)
        if self._two_parts and not same_prompts:
            self._states = self._states[self._on(rows)]
        if cache is not None and not np.array_equal(rows, np.arange(len(self._owners))):
            # Cross-attention's cache is the same for all of a prompt's beams.
            moved = cache.self_attention_cache if self._two_parts and same_prompts else cache
            moved.reorder_cache(self._on(rows))
        self._owners = self._owners[rows]

    def _keep(self, output: Any) -> Any:
        self._cache = output.get("cache")
        if not hasattr(self._cache, "reorder_cache"):
            raise BertganError(
                f"Models of the type {self._model.config.model_type} have no key-value cache that "
                "bertgan can use. Use another, such as distilbert/distilgpt2."
            )
        return output
