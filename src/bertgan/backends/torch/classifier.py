"""The Classifier port."""

from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification

from bertgan.backends.torch.loading import load
from bertgan.backends.torch.memory import reports_memory
from bertgan.backends.torch.transfer import to_device
from bertgan.ports import Batch, Floats


class TorchClassifier:
    """Any Hugging Face sequence classifier."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModelForSequenceClassification, folder, device)

    @reports_memory
    @torch.inference_mode()
    def logits(self, batch: Batch) -> Floats:
        ids, present = to_device(batch, self._model.device)
        logits: torch.Tensor = self._model(input_ids=ids, attention_mask=present).logits
        return logits.cpu().numpy()
