"""Running models that bertgan has no encoder for, with transformers' own (*stock*) code.

They are never given padding: some read it despite the attention mask, and some take a row's last
token for the end of its text.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.backends.failures import exhausted
from bertgan.backends.torch.bert import at_sites
from bertgan.backends.torch.transfer import send
from bertgan.errors import BertganError
from bertgan.ports.text import Ints


def call(model: Any, precision: torch.dtype = torch.float32, **inputs: Any) -> Any:
    """Return the model's output for rows with no padding, or raise an error of one line."""
    x = inputs["input_ids" if "input_ids" in inputs else "inputs_embeds"]
    if "cache" not in inputs:
        inputs["attention_mask"] = x.new_ones(x.shape[:2], dtype=torch.long)
    with reported(model, precision, x.shape[1]):
        return model(**inputs)


@contextmanager
def reported(model: Any, precision: torch.dtype, tokens: int) -> Iterator[None]:
    """Compute at this precision, and turn any failure of the model into an error of one line."""
    try:
        with torch.autocast(model.device.type, torch.bfloat16, precision == torch.bfloat16):
            yield
    except BertganError:
        raise
    except Exception as error:  # each family has limits of its own, and fails in its own way
        if exhausted(error):
            raise
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        cure = "another length" if precision == torch.float32 else "the precision float32"
        raise BertganError(
            f"transformers cannot run the model in {model.name_or_path} on {tokens} tokens "
            f"({reason}). Use {cure}, or another model."
        ) from error


def outputs(
    model: Any,
    x: Tensor,
    lengths: Ints,
    pick: Callable[[Any, Tensor], Tensor],
    precision: torch.dtype = torch.float32,
    **options: Any,
) -> Tensor:
    """Return ``pick(output, row numbers)`` for the rows of each length, in the rows' order.

    ``x`` is padded ids or word embeddings.
    """
    name, device = "input_ids" if x.ndim == 2 else "inputs_embeds", x.device
    groups = {int(n): send(np.flatnonzero(lengths == n), device) for n in np.unique(lengths)}
    found = [
        pick(call(model, precision, **{name: x[rows, :length]}, **options), rows)
        for length, rows in groups.items()
    ]
    return torch.cat(found)[torch.cat(list(groups.values())).argsort()]


def everywhere(
    model: Any, ids: Tensor, lengths: Ints, part: str, precision: torch.dtype = torch.float32
) -> Tensor:
    """Return a part of the output that has a vector for each token, as ``[rows, width, ...]``."""

    def widened(output: Any, rows: Tensor) -> Tensor:
        return pad(output[part].float(), (0, 0, 0, ids.shape[1] - output[part].shape[1]))

    return outputs(model, ids, lengths, widened, precision)


class StockSites(nn.Module):
    """Gives any masked language model's logits at some sites, as ``MaskedLM`` does."""

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        if precision == torch.int8:
            raise BertganError(
                f"The precision int8 is only for models of the types {', '.join(FAMILIES)}. Use "
                "float32."
            )
        self.model, self._precision = model, precision

    def forward(
        self, ids: Tensor, present: Tensor | None, sites: Tensor, run: Any = None
    ) -> Tensor:
        def pick(output: Any, rows: Tensor) -> Tensor:
            logits = output.logits.float()
            return at_sites(logits, sites[rows].clamp(max=logits.shape[1] - 1))

        whole = np.full(len(ids), ids.shape[1])
        lengths = whole if present is None else present.sum(1).cpu().numpy()
        return outputs(self.model, ids, lengths, pick, self._precision)
