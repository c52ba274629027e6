"""The Baseline and Judge ports, for any Hugging Face causal model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from transformers import AutoModelForCausalLM

from bertgan.backends.torch.bert import split_heads
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load
from bertgan.backends.torch.products import onednn_serves, product
from bertgan.backends.torch.step import drawn_ids
from bertgan.backends.torch.stock import call
from bertgan.backends.torch.threads import shares, side_by_side
from bertgan.backends.torch.transfer import send
from bertgan.errors import BertganError
from bertgan.ports.sampler import Cut
from bertgan.ports.text import Batch, Floats, Ints, Keys

# A thread with fewer tokens than this spends its time reading weights and not multiplying.
_FEWEST_TOKENS = 128
# A CPU computes the logits of this many words at a time, so that they stay in its cache.
_WORDS_IN_CACHE = 2048


@guarded
class TorchCausalModel:
    """A left-to-right model, to sample from or to score with."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModelForCausalLM, folder, device)
        # transformers will load an encoder as a causal model, and let it see later tokens.
        first, second = self._logits(torch.tensor([[1, 2], [1, 3]], device=device))[:, 0]
        if not torch.allclose(first, second, atol=1e-4, rtol=1e-4):
            raise BertganError(
                f"The model in {folder} reads in both directions. A judge or a baseline must be "
                "a causal model, such as openai-community/gpt2."
            )

    @torch.inference_mode()
    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        model = self._model
        step = _gpt_step if model.config.model_type == "openai-gpt" else _stock_step
        tokens, cache = [torch.full((len(keys),), start, device=model.device)], None
        for key in send(keys, model.device).unbind(1):
            logits, cache = step(model, torch.stack(tokens, 1), cache)
            tokens.append(drawn_ids(logits[:, -1], key, temperature, Cut(top_k)))
        return torch.stack(tokens[1:], 1).cpu().numpy()

    def log_probs(self, batch: Batch) -> Floats:
        (rows, width), device = batch.ids.shape, self._model.device
        found = np.zeros((rows, width - 1), np.float32)

        @torch.inference_mode()
        def read(share: slice) -> Iterator[None]:
            ids = send(batch.ids[share], device, torch.long)
            if self._model.config.model_type == "gpt2":
                chosen = _gpt2_log_probs(self._model, ids)
            else:
                chosen = self._logits(ids).log_softmax(-1)[:, :-1].gather(-1, ids[:, 1:, None])
            found[share] = chosen.view(len(ids), -1).cpu().numpy()
            yield

        if width > 1:
            side_by_side(list(map(read, shares(rows, device, _FEWEST_TOKENS // width + 1))))
        return found

    @torch.inference_mode()
    def _logits(self, ids: Tensor) -> Tensor:
        # Padding comes last, where no real token can attend to it, so it needs no mask.
        logits: Tensor = call(self._model, input_ids=ids, use_cache=False).logits
        return logits


def _gpt2_log_probs(model: Any, ids: Tensor) -> Tensor:
    """Return GPT-2's next-token log-probabilities. A CPU computes the logits in chunks."""
    words, inputs = model.lm_head.weight, ids[:, :-1]
    body = model.transformer(inputs, attention_mask=torch.ones_like(inputs), use_cache=False)
    x = body.last_hidden_state.flatten(0, 1)
    multiply = product if onednn_serves(words) else linear
    pieces = words.split(_WORDS_IN_CACHE if words.is_cpu else len(words))
    totals = torch.stack([multiply(x, piece).logsumexp(-1) for piece in pieces]).logsumexp(0)
    chosen: Tensor = (x * words[ids[:, 1:].flatten()]).sum(-1) - totals
    return chosen


def _stock_step(model: Any, ids: Tensor, cache: Any) -> tuple[Tensor, Any]:
    """Decode one token, and return the logits and the key-value cache.

    A model that returns no cache, such as RWKV, reads all the ids again.
    """
    latest = {"input_ids": ids} if cache is None else {"input_ids": ids[:, -1:], "cache": cache}
    output = call(model, **latest, use_cache=True)
    return output.logits, output.get("cache")


def _gpt_step(model: Any, ids: Tensor, cache: Any) -> tuple[Tensor, Any]:
    """Decode one token with the first GPT, for which transformers has no key-value cache."""
    gpt, heads = model.transformer, model.config.n_head
    position = ids.shape[1] - 1
    x = gpt.tokens_embed(ids[:, -1:]) + gpt.positions_embed.weight[position]  # [samples, 1, hidden]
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
