"""Laying a batch out for a pass in stages, and reading a language model on it."""

from typing import Any

import jax
import numpy as np

from bertgan.backends.jax import tuning
from bertgan.backends.jax.encoder import Transformer
from bertgan.backends.jax.layers import Dropouts
from bertgan.backends.jax.log_probs import log_probs
from bertgan.backends.jax.stages import Stages
from bertgan.backends.packing import COARSE, Packed, Sizes
from bertgan.backends.passes import dropout_keys
from bertgan.ports.generator import LogProbs
from bertgan.ports.rows import Rows
from bertgan.ports.text import Batch

# A wide model on a CPU is padded little. Elsewhere, padding costs less than compiling.
_FINE, _NARROW = Sizes(64, 32, 4, bits=3), 256


def packed_for(
    encoder: Transformer, batch: Batch, causal: bool = False, sizes: Sizes | None = None
) -> Packed:
    """Return the batch packed, with what every layer reads already on the encoder's device."""
    [device] = encoder.words[...].devices()
    fine = not tuning.on_gpu(device) and encoder.words.shape[1] > _NARROW
    packed = Packed(batch, sizes or (_FINE if fine else COARSE), causal)
    grid, packed.visible = jax.device_put((packed.tokens.grid, packed.visible), device)
    packed.tokens = packed.tokens._replace(grid=grid)
    return packed


def forward(
    model: Any, rows: Rows, top_k: int, stages: Stages, sizes: Sizes | None = None
) -> tuple[Any, Any]:
    """Return the padded log-probabilities and candidates, on the device."""
    packed = packed_for(model.encoder, rows, sizes=sizes)
    inputs = packed.tokens, packed.visible, packed.readout(rows)
    dropouts = Dropouts(dropout_keys(rows.dropout, len(model.encoder.feeds)))
    return log_probs(model, *inputs, top_k, dropouts, stages)


def on_host(found: tuple[Any, Any], rows: Rows) -> LogProbs:
    values, candidates = (np.asarray(each)[: len(rows.sites)] for each in found)
    return LogProbs(candidates, values)
