"""The Baseline and Judge ports, for any Hugging Face causal model."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from transformers import AutoModelForCausalLM

from bertgan.backends.torch.bert import split_heads
from bertgan.backends.torch.loading import load, send
from bertgan.backends.torch.memory import reports_memory
from bertgan.backends.torch.step import drawn_ids
from bertgan.errors import BertganError
from bertgan.ports import Batch, Floats, Ints, Keys


class TorchCausalModel:
    """A left-to-right model, to sample from or to score with."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModelForCausalLM, folder, device)
        # transformers will load an encoder as a causal model, and let it see the answers.
        first, second = self._logits(Batch(np.array([[1, 2], [1, 3]]), np.array([2, 2])))[:, 0]
        if not torch.allclose(first, second, atol=1e-4, rtol=1e-4):
            raise BertganError(
                f"The model in {folder} reads in both directions. A judge or a baseline must be "
                "a causal model, such as openai-community/gpt2."
            )

    @reports_memory
    @torch.inference_mode()
    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        model = self._model
        step = _gpt_step if model.config.model_type == "openai-gpt" else _stock_step
        tokens, cache = [torch.full((len(keys),), start, device=model.device)], None
        for key in send(keys, model.device).unbind(1):
            logits, cache = step(model, tokens[-1][:, None], cache)
            tokens.append(drawn_ids(logits[:, -1], key, temperature, top_k))
        return torch.stack(tokens[1:], 1).cpu().numpy()

    @reports_memory
    @torch.inference_mode()
    def log_probs(self, batch: Batch) -> Floats:
        # The last site gets a target too, because cutting it from the logits would copy them.
        targets = send(np.roll(batch.ids, -1, 1), self._model.device, torch.long)
        logits = self._logits(batch)
        losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return -losses.view_as(targets)[:, :-1].cpu().numpy()

    @torch.inference_mode()
    def _logits(self, batch: Batch) -> Tensor:
        # Padding comes last, where no real token can attend to it, so it needs no mask.
        ids = send(batch.ids, self._model.device, torch.long)
        logits: Tensor = self._model(
            ids, attention_mask=torch.ones_like(ids), use_cache=False
        ).logits
        return logits


def _stock_step(model: Any, ids: Tensor, cache: Any) -> tuple[Tensor, Any]:
    output = model(ids, cache=cache, use_cache=True)
    return output.logits, output.cache


def _gpt_step(model: Any, ids: Tensor, cache: Any) -> tuple[Tensor, Any]:
    """One token of the first GPT, for which transformers has no key-value cache."""
    gpt, heads = model.transformer, model.config.n_head
    position = cache[0][0].shape[2] if cache else 0
    x = gpt.tokens_embed(ids) + gpt.positions_embed.weight[position]  # [samples, 1, hidden]
    grown = []
    for index, block in enumerate(gpt.h):
        query, key, value = (split_heads(y, heads) for y in block.attn.c_attn(x).chunk(3, -1))
        if cache:
            key = torch.cat([cache[index][0], key], 2)  # [samples, heads, position + 1, size]
            value = torch.cat([cache[index][1], value], 2)
        grown.append((key, value))
        mixed = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = block.ln_1(x + block.attn.c_proj(mixed))
        x = block.ln_2(x + block.mlp(x))
    return model.lm_head(x), grown
