"""Checkpoints and batches, onto the device."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers.utils import logging

from bertgan.errors import BertganError
from bertgan.ports import Batch


def load(
    kind: Any, folder: Path, device: torch.device, new: Collection[str] = (), **config: Any
) -> tuple[Any, set[str]]:
    """A float32 model without dropout, and the weights it lacked: only those in ``new`` may be."""
    try:
        with _quiet():
            model, report = kind.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                **config,
            )
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).splitlines()[0]
        raise BertganError(f"The model in {folder} does not load: {reason}") from error
    missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    if needed := sorted(missing.difference(new)):
        raise BertganError(
            f"{folder} is not a whole {type(model).__name__}. These weights are missing or "
            f"misshapen: {', '.join(needed[:8])}. Use a checkpoint that was saved with them."
        )
    return model.to(device).eval(), missing


def save(model: Any, folder: Path) -> None:
    with _quiet():
        model.save_pretrained(folder)


def to_device(batch: Batch, device: torch.device) -> tuple[Tensor, Tensor | None]:
    """The ids, and which of them are not padding; ``None`` if none is, which is faster."""
    ids = torch.tensor(batch.ids, dtype=torch.long, device=device)
    if (batch.lengths == ids.shape[1]).all():
        return ids, None
    lengths = torch.tensor(batch.lengths, device=device)
    return ids, torch.arange(ids.shape[1], device=device) < lengths[:, None]


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence transformers' bars and its report of unused weights, which ``load`` replaces."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
