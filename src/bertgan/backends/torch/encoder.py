"""The Encoder port."""

from pathlib import Path

import torch
from transformers import AutoModel

from bertgan.backends.torch.loading import load
from bertgan.backends.torch.memory import reports_memory
from bertgan.backends.torch.transfer import to_device
from bertgan.ports import Batch, Floats


class TorchEncoder:
    """Any Hugging Face model, without its head."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModel, folder, device, unused="pooler.")

    @reports_memory
    @torch.inference_mode()
    def states(self, batch: Batch) -> Floats:
        ids, present = to_device(batch, self._model.device)
        states: torch.Tensor = self._model(input_ids=ids, attention_mask=present).last_hidden_state
        return states.cpu().numpy()
