"""Checkpoints as every backend sees them: arrays under the names that transformers uses."""

import json
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.errors import BertganError
from bertgan.ports import Floats

LABELS = {"id2label": {"0": "real"}, "label2id": {"real": 0}}
_MINIBATCH = "minibatch.safetensors"
# Checkpoints differ in these parts of a name.
_SPELLINGS = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "predictions.decoder.bias": "predictions.bias",
    "lm_head.decoder.bias": "lm_head.bias",
}


def read_config(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "config.json").read_text("utf-8")))


def canonical(name: str) -> str:
    """One name for a weight, however a checkpoint spells it."""
    for old, new in _SPELLINGS.items():
        name = name.replace(old, new)
    return re.sub(r"^((distil)?bert\.|roberta\.)?(transformer\.)?", "", name)


def generator_config(config: Mapping[str, Any]) -> dict[str, Any]:
    return {**config, "architectures": [f"{FAMILIES[config['model_type']].name}ForMaskedLM"]}


def discriminator_config(config: Mapping[str, Any]) -> dict[str, Any]:
    name = FAMILIES[config["model_type"]].name
    return {**config, "architectures": [f"{name}ForSequenceClassification"], **LABELS}


def write(folder: Path, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
    """Write the files that ``from_pretrained`` and every backend load."""
    folder.mkdir(exist_ok=True)
    config = {key: value for key, value in config.items() if key != "torch_dtype"}
    text = json.dumps(config | {"dtype": "float32"}, indent=2, sort_keys=True)
    (folder / "config.json").write_text(text + "\n", "utf-8")
    _write_arrays(folder / "model.safetensors", weights)


def write_minibatch(folder: Path, layer: Mapping[str, Floats]) -> None:
    """Add a discriminator's minibatch layer to its folder, where transformers does not look."""
    _write_arrays(folder / _MINIBATCH, layer)


def read_minibatch(folder: Path) -> dict[str, Floats]:
    return load_file(folder / _MINIBATCH) if (folder / _MINIBATCH).exists() else {}


def new_layers(
    config: Mapping[str, Any], head: Floats | None
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """A new discriminator's weights: those that replace a checkpoint's, and those that fill in.

    A masked-LM checkpoint, such as a saved generator, has no pooler. It gets the identity.
    """
    if head is None or not (family := family_of(config)):
        return {}, {}
    classifier = {
        f"{family.logit}.weight": head[None],
        f"{family.logit}.bias": np.zeros(1, np.float32),
    }
    pooler = {
        f"{family.pooler}.weight": np.eye(len(head), dtype=np.float32),
        f"{family.pooler}.bias": np.zeros(len(head), np.float32),
    }
    return classifier, pooler


def require_whole(folder: Path, missing: Collection[str]) -> None:
    """Refuse a checkpoint if any weights are missing or misshapen."""
    if missing:
        more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
        raise BertganError(
            f"The model in {folder} has missing or misshapen weights: "
            f"{', '.join(sorted(missing)[:8])}{more}. Use a checkpoint that was saved with them."
        )


def needs_own_code(folder: Path) -> BertganError:
    return BertganError(
        f"The model in {folder} needs its own code, which bertgan never runs. Use a model of a "
        "type that transformers knows."
    )


def unreadable(folder: Path, error: Exception) -> BertganError:
    if "trust_remote_code" in str(error):
        return needs_own_code(folder)
    return BertganError(f"The model in {folder} does not load: {str(error).splitlines()[0]}")


def _write_arrays(path: Path, arrays: Mapping[str, Floats]) -> None:
    try:
        save_file(dict(arrays), path, {"format": "pt"})
    except SafetensorError as error:  # how safetensors reports a full disk
        raise OSError(str(error)) from error
    # safetensors makes a file that only its owner can read.
    shutil.copymode(path.with_name("config.json"), path)
