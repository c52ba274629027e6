"""A sampling model straight from its file, without the seconds that transformers takes to start."""

from pathlib import Path
from types import SimpleNamespace

import torch
from safetensors import SafetensorError

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import family_of
from bertgan.backends.torch.bert import SiteBert


def read(folder: Path, device: torch.device, precision: torch.dtype) -> SiteBert | None:
    """``None`` for any checkpoint that is not plain, which transformers must load or explain."""
    config = weights.read_config(folder)
    if not ((family := family_of(config)) and config.get("tie_word_embeddings", True)):
        return None
    tied = {
        f"{family.decoder}.weight": "embeddings.word_embeddings.weight",
        f"{family.decoder}.bias": family.decoder_bias,
    }

    def tensor(name: str, shape: tuple[int, ...]) -> torch.Tensor:
        found: torch.Tensor | None = stored.get(name, tied.get(name, name))
        if found is None or found.shape != shape:
            raise KeyError(name)
        return found.to(device, torch.float32)

    def part(name: str, *shape: int) -> SimpleNamespace:
        bias = None if name.endswith("_embeddings") else tensor(f"{name}.bias", shape[:1])
        return SimpleNamespace(weight=tensor(f"{name}.weight", shape), bias=bias)

    try:
        stored = weights.Stored(folder, "pt")
        return SiteBert(config, part, precision)
    except (KeyError, OSError, SafetensorError):
        return None
