"""A sampling model straight from its file, without the seconds that transformers takes to start."""

from pathlib import Path
from types import SimpleNamespace

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.bert import SiteBert


def read(folder: Path, device: torch.device, precision: torch.dtype) -> SiteBert | None:
    """``None`` for any checkpoint that is not plain, which transformers must load or explain."""
    config = weights.read_config(folder)
    family, tied = family_of(config), config.get("tie_word_embeddings", True)
    if not (family and tied) or config.get("quantization_config"):
        return None
    stored: dict[str, torch.Tensor] = {}

    def part(name: str, *shape: int) -> SimpleNamespace:
        layer = SimpleNamespace()
        shapes = {"weight": shape} | ({} if name.endswith("_embeddings") else {"bias": shape[:1]})
        for kind, wanted in shapes.items():
            tensor = stored[weights.canonical(f"{name}.{kind}")]
            if tensor.shape != wanted:
                raise KeyError(name)
            setattr(layer, kind, tensor.to(device, torch.float32))
        return layer

    try:
        file = load_file(folder / "model.safetensors")
        stored |= {weights.canonical(name): tensor for name, tensor in file.items()}
        stored.setdefault(f"{family.decoder}.weight", stored["embeddings.word_embeddings.weight"])
        return SiteBert(config, part, precision)
    except (KeyError, OSError, SafetensorError):
        return None
