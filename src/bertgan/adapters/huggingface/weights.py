"""Checkpoints as every backend sees them: arrays under the names that transformers uses."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from bertgan.adapters.huggingface.families import family_of
from bertgan.errors import BertganError
from bertgan.ports.text import Floats

#: The suffixes of transformers' class names for the two kinds of model.
GENERATOR, DISCRIMINATOR = "ForMaskedLM", "ForSequenceClassification"
_LABELS = {"id2label": {"0": "real"}, "label2id": {"real": 0}}
_MINIBATCH = "minibatch.safetensors"
# These keys describe the files that a model was read from, and not those that are written.
_SOURCE_KEYS = ("torch_dtype", "transformers_weights")


def read_config(folder: Path) -> dict[str, Any]:
    """Return ``config.json``. A model that needs code which bertgan lacks is refused."""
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
    """Return the files that transformers reads weights from. They may not exist."""
    path = folder / config.get("transformers_weights", "model.safetensors")
    index = path if path.suffix == ".json" else path.with_suffix(".safetensors.index.json")
    if not index.is_file() or (path != index and path.is_file()):
        return [path]
    shards = json.loads(index.read_text("utf-8"))["weight_map"].values()
    return [folder / name for name in sorted(set(shards))]


class Stored:
    """A checkpoint's tensors for a framework, by transformers' names however the file spells them.

    Given a discriminator's ``head``, it also has that model's new layers, as NumPy arrays.
    """

    def __init__(self, folder: Path, framework: str, head: Floats | None = None) -> None:
        self.config = read_config(folder)
        #: The names of the tensors that were asked for, and are missing or misshapen.
        self.missing: list[str] = []
        opened = [safe_open(path, framework) for path in files(folder, self.config)]
        self._places = {_plain(key): (file, key) for file in opened for key in file.offset_keys()}
        self._replacing, self._filling = new_layers(self.config, head)

    def get(self, *names: str) -> Any:
        """Return the first of these tensors that the files have, or ``None``."""
        for name in map(_plain, names):
            if name in self._places:
                file, key = self._places[name]
                return file.get_tensor(key)
        return None

    def take(self, name: str, *shape: int, unless: str = "") -> Any:
        """Return the tensor ``unless`` if it is stored, else ``name``, else zeros."""
        array = self._replacing.get(name, self.get(unless, name))
        array = self._filling.get(name) if array is None else array
        if array is None or array.shape != shape:
            self.missing.append(name)
            return np.zeros(shape, np.float32)
        return array

    def close(self) -> None:
        """Let go of the files, whose mapped pages would count as the process's memory."""
        self._places.clear()

    @property
    def labels(self) -> int:
        """The number of a classifier's labels. transformers does not store its default two."""
        return len(self.config.get("id2label", range(2)))

    def decoder_is_tied(self, decoder: str = "", words: str = "") -> bool:
        """Return whether the decoder's weight is tied to the word embeddings.

        BERT's families need no names. As in transformers, a decoder that the checkpoint holds wins
        over what it is tied to.
        """
        if family := family_of(self.config):
            decoder, words = f"{family.decoder}.weight", family.words
        own, other = self.get(decoder), self.get(words)
        same = own is None or other is None or (own.shape == other.shape and (own == other).all())
        return bool(self.config.get("tie_word_embeddings", True) and same)


@contextmanager
def opened(folder: Path, framework: str, head: Floats | None = None) -> Iterator[Stored]:
    """Yield a checkpoint to build a model from. Afterwards, refuse it if it lacked any weight."""
    try:
        yield (stored := Stored(folder, framework, head))
    except (OSError, SafetensorError) as error:
        raise unreadable(folder, error) from error
    except KeyError as error:
        reason = ValueError(f"config.json has no {error}, or this backend does not know it.")
        raise unreadable(folder, reason) from error
    stored.close()
    require_whole(folder, stored.missing)


def _plain(name: str) -> str:
    name = name.replace("LayerNorm.gamma", "LayerNorm.weight")
    name = name.replace("LayerNorm.beta", "LayerNorm.bias")
    return re.sub(r"^((distil)?bert\.|roberta\.)?(transformer\.)?", "", name)


def write(
    folder: Path, config: Mapping[str, Any], head: str, weights: Mapping[str, Floats]
) -> None:
    """Write the files that ``from_pretrained`` and every backend load."""
    folder.mkdir(exist_ok=True)
    config = {key: value for key, value in config.items() if key not in _SOURCE_KEYS}
    if family := family_of(config):
        config["architectures"] = [family.name + head]
        if head == GENERATOR and not config.get("tie_word_embeddings", True):
            weights = {**weights, f"{family.decoder}.bias": weights[family.decoder_bias]}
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
    """Return a new discriminator's weights that replace stored ones, and those that fill gaps.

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
    except SafetensorError as error:  # safetensors reports a full disk in this way
        raise OSError(str(error)) from error
    # safetensors makes a file that only its owner can read.
    shutil.copymode(path.with_name("config.json"), path)
