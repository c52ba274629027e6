"""The Classifier and Encoder ports, for any Hugging Face model."""

from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification

from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.loading import load
from bertgan.backends.torch.stock import everywhere, outputs
from bertgan.backends.torch.transfer import send
from bertgan.ports import Batch, Floats


@guarded
class TorchClassifier:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModelForSequenceClassification, folder, device)
        config = self._model.config.get_text_config()
        # GPT-2 and its kin refuse a batch unless they have a padding id to look for.
        if getattr(config, "pad_token_id", None) is None:
            config.pad_token_id = -1

    @torch.inference_mode()
    def logits(self, batch: Batch) -> Floats:
        ids = send(batch.ids, self._model.device, torch.long)
        return outputs(self._model, ids, batch.lengths, lambda found, _: found.logits).cpu().numpy()


@guarded
class TorchEncoder:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load(AutoModel, folder, device, unused="pooler.")

    @torch.inference_mode()
    def states(self, batch: Batch) -> Floats:
        ids = send(batch.ids, self._model.device, torch.long)
        return everywhere(self._model, ids, batch.lengths, "last_hidden_state").cpu().numpy()
