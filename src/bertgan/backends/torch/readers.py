"""The Classifier and Encoder ports, for any Hugging Face model."""

from pathlib import Path

import torch

from bertgan.adapters.huggingface import weights
from bertgan.backends.packing import FINE, Packed
from bertgan.backends.torch.bert import Classifier, Encoder
from bertgan.backends.torch.isolation import guarded
from bertgan.backends.torch.parameters import Frozen
from bertgan.backends.torch.stock import everywhere, outputs
from bertgan.backends.torch.transfer import send, send_all
from bertgan.ports.text import Batch, Floats


@guarded
class BertClassifier:
    def __init__(self, folder: Path, device: torch.device) -> None:
        with weights.opened(folder, "pt") as stored:
            frozen, self._device = Frozen(stored.take, device, torch.float32), device
            self._model = Classifier(stored.config, frozen, stored.labels)

    def logits(self, batch: Batch) -> Floats:
        packed = Packed(batch, FINE)
        tokens, visible, starts = send_all(
            (packed.tokens, packed.visible, packed.starts()), self._device
        )
        logits: torch.Tensor = self._model(self._model.encoder(tokens, visible, sites=starts))
        return logits[: len(batch.ids)].cpu().numpy()


@guarded
class BertEncoder:
    def __init__(self, folder: Path, device: torch.device) -> None:
        with weights.opened(folder, "pt") as stored:
            self._model = Encoder(stored.config, Frozen(stored.take, device, torch.float32))

    def states(self, batch: Batch) -> Floats:
        packed = Packed(batch, FINE)
        inputs = send_all((packed.tokens, packed.visible), self._model.words.device)
        return packed.unpacked(self._model(*inputs).cpu().numpy())


@guarded
class StockClassifier:
    def __init__(self, folder: Path, device: torch.device) -> None:
        from transformers import AutoModelForSequenceClassification

        from bertgan.backends.torch.loading import load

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
class StockEncoder:
    def __init__(self, folder: Path, device: torch.device) -> None:
        from transformers import AutoModel

        from bertgan.backends.torch.loading import load

        self._model = load(AutoModel, folder, device, unused="pooler.")

    @torch.inference_mode()
    def states(self, batch: Batch) -> Floats:
        ids = send(batch.ids, self._model.device, torch.long)
        return everywhere(self._model, ids, batch.lengths, "last_hidden_state").cpu().numpy()
