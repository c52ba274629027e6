"""Checkpoints as every backend sees them: arrays under the names that transformers uses."""

import json
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.errors import BertganError
from bertgan.ports import Floats

#: How the name of each one's class ends in transformers.
GENERATOR, DISCRIMINATOR = "ForMaskedLM", "ForSequenceClassification"
_LABELS = {"id2label": {"0": "real"}, "label2id": {"real": 0}}
_MINIBATCH = "minibatch.safetensors"
# These describe the files that a model was read from, and not those that are written.
_OF_THE_SOURCE = ("torch_dtype", "transformers_weights")


def read_config(folder: Path) -> dict[str, Any]:
    """``config.json``, unless it asks for what every backend would ignore or download."""
    config = dict(json.loads((folder / "config.json").read_text("utf-8")))
    positions = str(config.get("position_embedding_type") or "absolute")
    if config.get("quantization_config"):
        fault = "is quantised, which needs code that bertgan never downloads. Use the original"
    elif (folder / "adapter_config.json").is_file():
        fault = "has an adapter, which bertgan does not apply. Merge it and save the model again"
    elif positions != "absolute" and (family_of(config) or positions.startswith("relative_key")):
        fault = f"has positions of the type {positions}, which bertgan cannot run. Use another"
    else:
        return config
    raise BertganError(f"The model in {folder} {fault}.")


def files(folder: Path, config: Mapping[str, Any]) -> list[Path]:
    """Those that transformers reads weights from. They may not exist."""
    path = folder / config.get("transformers_weights", "model.safetensors")
    index = path if path.suffix == ".json" else path.with_suffix(".safetensors.index.json")
    if not index.is_file() or (path != index and path.is_file()):
        return [path]
    shards = json.loads(index.read_text("utf-8"))["weight_map"].values()
    return [folder / name for name in sorted(set(shards))]


class Stored:
    """A checkpoint's tensors for a framework, by transformers' names however it spells them."""

    def __init__(self, folder: Path, framework: str) -> None:
        self.config = read_config(folder)
        opened = [safe_open(path, framework) for path in files(folder, self.config)]
        self._places = {_plain(key): (file, key) for file in opened for key in file.offset_keys()}

    def get(self, *names: str) -> Any:
        """The first of these tensors that it has, or ``None``."""
        for name in map(_plain, names):
            if name in self._places:
                file, key = self._places[name]
                return file.get_tensor(key)
        return None


def _plain(name: str) -> str:
    name = name.replace("LayerNorm.gamma", "LayerNorm.weight")
    name = name.replace("LayerNorm.beta", "LayerNorm.bias")
    return re.sub(r"^((distil)?bert\.|roberta\.)?(transformer\.)?", "", name)


def write(
    folder: Path, config: Mapping[str, Any], head: str, weights: Mapping[str, Floats]
) -> None:
    """Write the files that ``from_pretrained`` and every backend load."""
    folder.mkdir(exist_ok=True)
    config = {key: value for key, value in config.items() if key not in _OF_THE_SOURCE}
    config["architectures"] = [FAMILIES[config["model_type"]].name + head]
    config |= _LABELS if head == DISCRIMINATOR else {}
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


def unreadable(folder: Path, error: Exception, part: str = "model") -> BertganError:
    if any(b'"auto_map"' in path.read_bytes() for path in folder.glob("*config.json")):
        return BertganError(
            f"The model in {folder} needs its own code, which bertgan never runs. Use a model of "
            "a type that transformers knows."
        )
    reason = str(error).strip().partition("\n")[0]
    return BertganError(
        f"The {part} in {folder} does not load ({reason}). Save it there with save_pretrained, or "
        "use another model."
    )


def _write_arrays(path: Path, arrays: Mapping[str, Floats]) -> None:
    try:
        save_file(dict(arrays), path, {"format": "pt"})
    except SafetensorError as error:  # how safetensors reports a full disk
        raise OSError(str(error)) from error
    # safetensors makes a file that only its owner can read.
    shutil.copymode(path.with_name("config.json"), path)
