"""Dropout in transformers' own models, whose masks depend on a key alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from bertgan.backends.torch.dropout import Dropout, attention
from bertgan.backends.torch.threads import PROCESS_STATE


@contextmanager
def keyed_dropout(model: Any, key: int | None) -> Iterator[None]:
    """Turn on dropout for one forward pass, and then put PyTorch's random state back."""
    on_gpu = model.device.type == "cuda"
    with nullcontext() if on_gpu else _OnCpu(Dropout(key)):
        if key is None:
            yield
            return
        with PROCESS_STATE, torch.random.fork_rng(devices=[model.device] if on_gpu else []):
            source = torch.cuda.default_generators[model.device.index] if on_gpu else None
            (source or torch.default_generator).manual_seed(key)
            model.train()
            try:
                yield
            finally:
                model.eval()


class _OnCpu(TorchFunctionMode):
    """Replaces two functions that are slow in training on a CPU: dropout, and attention."""

    def __init__(self, dropout: Dropout) -> None:
        self._dropout = dropout

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, given: Any = (), options: Any = None
    ) -> Any:
        if function is functional.dropout and options["training"]:
            return self._dropout(given[0], options["p"])
        if function is functional.scaled_dot_product_attention and given[0].requires_grad:
            return self._attention(*given, **options or {})
        return function(*given, **options or {})

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Tensor:
        if is_causal:
            attn_mask = query.new_ones(query.shape[-2], key.shape[-2], dtype=torch.bool).tril()
        if attn_mask is not None and attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0, -1e30)
        if enable_gqa:
            key, value = (
                x.repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value)
            )
        return attention(query, key, value, attn_mask, self._dropout, dropout_p, scale)
