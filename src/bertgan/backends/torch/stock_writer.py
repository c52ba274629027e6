"""Causal and encoder-decoder models, which transformers' own code runs."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from bertgan.adapters.huggingface import weights
from bertgan.backends.torch.generator import TorchGenerator
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load, save
from bertgan.backends.torch.log_probs import of_logits
from bertgan.backends.torch.sampler import TorchSampler, following
from bertgan.backends.torch.stock import reported
from bertgan.backends.torch.stock_decoder import StockDecoder
from bertgan.backends.torch.stock_dropout import keyed_dropout
from bertgan.backends.torch.stock_layers import frozen, with_exact_head
from bertgan.backends.torch.stock_training import parameters_of
from bertgan.backends.torch.training import Optimiser
from bertgan.backends.torch.transfer import send
from bertgan.errors import BertganError
from bertgan.ports.decoder import Prompts
from bertgan.ports.rows import Rows
from bertgan.ports.text import Bools


def load_writer(folder: Path, device: torch.device) -> Any:
    two_parts = weights.read_config(folder).get("is_encoder_decoder")
    return load(AutoModelForSeq2SeqLM if two_parts else AutoModelForCausalLM, folder, device)


class FrozenWriter(nn.Module):
    """A copy of a model to decode with."""

    def __init__(self, model: Any, precision: torch.dtype) -> None:
        super().__init__()
        if precision == torch.int8:
            raise BertganError("The precision int8 is only for models like BERT. Use float32.")
        self.model = frozen(model, precision)

    def begin(self, prompts: Prompts) -> StockDecoder:
        return StockDecoder(self.model, prompts.batch)


@guarded
class WriterGenerator(TorchGenerator):
    """Any causal or encoder-decoder model. It reads only left-to-right rows."""

    def __init__(self, folder: Path, device: torch.device, training: torch.dtype) -> None:
        self._model, self._training = with_exact_head(load_writer(folder, device)), training
        super().__init__(Optimiser(parameters_of(self._model)), device)

    def sampler(self) -> TorchSampler:
        """Return a sampler at the precision of training, whose texts are only trained on."""
        return following(
            lambda: FrozenWriter(self._model, self._training), lambda: self._optimiser.version
        )

    def save(self, folder: Path) -> None:
        save(self._model, folder)

    def _forward(self, rows: Rows, top_k: int) -> tuple[Tensor, Tensor]:
        model = self._model
        inputs, read = (_in_two_parts if model.config.is_encoder_decoder else _in_one_part)(rows)
        sites = send(np.flatnonzero(read), self._device)

        def only_at_sites(head: Any, given: tuple[Tensor]) -> Tensor:
            return given[0].flatten(0, 1).index_select(0, sites)[None]

        with (
            model.get_output_embeddings().register_forward_pre_hook(only_at_sites),
            keyed_dropout(model, rows.dropout),
            reported(model, self._training, rows.ids.shape[1]),
        ):
            tensors = {name: send(each, self._device) for name, each in inputs.items()}
            logits = model(**tensors, use_cache=False).logits[0]
        return of_logits(logits, top_k, send(rows.targets, self._device))


def _in_one_part(rows: Rows) -> tuple[dict[str, Any], Bools]:
    """Return a causal model's inputs, and the positions at which it is read."""
    assert rows.parts is not None and rows.visible is not None
    # Padding comes last, where no real token can attend to it.
    inputs = {"input_ids": rows.ids, "attention_mask": np.ones_like(rows.ids)}
    if rows.parts.max() > 1:
        inputs |= {"attention_mask": _as_bias(rows.visible), "position_ids": rows.positions}  # type: ignore[dict-item]
    return inputs, rows.parts > 0


def _in_two_parts(rows: Rows) -> tuple[dict[str, Any], Bools]:
    """Return an encoder-decoder model's inputs, and the decoder's positions at which it is read."""
    assert rows.parts is not None
    prompts, answers = (rows.parts == 0).sum(1), (rows.parts > 0).sum(1)
    columns = np.arange(answers.max())
    at = (
        np.arange(len(prompts))[:, None],
        np.minimum(prompts[:, None] + columns, rows.ids.shape[1] - 1),
    )
    inputs = {
        "input_ids": rows.ids[:, : prompts.max()],
        "attention_mask": (rows.parts[:, : prompts.max()] == 0).astype(int),
        "decoder_input_ids": rows.ids[at],
    }
    if (parts := rows.parts[at]).max() > 1:
        own = (parts[:, None] == parts[..., None]) & (columns <= columns[:, None])
        inputs["decoder_attention_mask"] = _as_bias(own[:, None])
    return inputs, columns < answers[:, None]


def _as_bias(visible: Bools) -> Any:
    """Every kind of attention in transformers takes a mask that is added to its logits."""
    return np.where(visible, np.float32(0), np.float32(-1e30))
