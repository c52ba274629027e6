"""Pretrained models, from a folder or by their Hugging Face name."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import is_masked
from bertgan.errors import BertganError
from bertgan.paths import expand_user

# Only the configuration, the tokeniser and safetensors are downloaded, never code or pickles.
_FILES = [
    "*.json",
    "*.txt",
    "*.model",
    "*.jinja",
    "model.safetensors",
    "model*-of-*.safetensors",
    "recovery.safetensors",
]
# Another library may have cached only part of a model. A complete one has a file of each group.
_NEEDED = ["tokenizer_config.json"], ["tokenizer.json", "vocab.*", "*.model"]
# In these model types, position ids start at pad_token_id + 1.
_AFTER_PADDING = "roberta|camembert|data2vec|esm$|ibert|layoutlmv3|lilt|longformer|luke|mpnet|xmod"
_LIMITS = "max_position_embeddings", "n_positions", "max_seq_len"
#: A special revision: use the cached one without going online or, if there is none, the latest.
CACHED = "cached"


@dataclass(frozen=True)
class Checkpoint:
    """A model's files on this machine."""

    name: str
    folder: Path
    #: Its commit on Hugging Face or, for a folder, a checksum of the weights.
    revision: str
    #: The contents of ``config.json``.
    config: dict[str, Any]

    @property
    def positions(self) -> int:
        """The maximum input length in tokens, or 1,024 for a model that states no limit."""
        config = self.config
        stated = (config.get(key) or 0 for key in _LIMITS)
        rows = int(next((limit for limit in stated if limit > 0), 1024))
        if re.search(_AFTER_PADDING, config.get("model_type", "")):
            rows -= 2 if (padding := config.get("pad_token_id")) is None else padding + 1
        return rows

    @property
    def width(self) -> int:
        """The size of its hidden states. Under an unknown name, it is taken to be bert-base's."""
        return self._first("hidden_size", "dim", "d_model", "n_embd") or 768

    @property
    def layers(self) -> int:
        """The number of layers that a token goes through."""
        return self._first("num_hidden_layers", "n_layers", "num_layers", "n_layer") or 12

    def _first(self, *keys: str) -> int:
        return next((int(self.config[key]) for key in keys if self.config.get(key)), 0)

    @property
    def architectures(self) -> str:
        """The ``architectures`` of ``config.json``, joined by spaces."""
        return " ".join(self.config.get("architectures") or ())

    @property
    def masked(self) -> bool:
        """Whether the model may be a masked language model, rather than a causal one."""
        return is_masked(self.config)

    @property
    def label(self) -> str:
        """The model's name in a score's signature. Moving its folder does not change it."""
        name = "folder" if Path(self.name).is_dir() else self.name
        return f"{name}@{self.revision[:12]}"


def anchored(name: str) -> str:
    """Make a local folder's path absolute. A Hugging Face name is returned unchanged."""
    folder = expand_user(name)
    return str(folder.resolve()) if folder.is_dir() else name


def fetch(name: str, revision: str | None = None) -> Checkpoint:
    """Find a model, downloading it if it is neither a folder nor in the cache.

    ``revision`` is a commit on Hugging Face or ``CACHED``, and by default the latest. A folder
    ignores it.
    """
    name = anchored(name)
    local = Path(name).is_dir()
    if not local and Path(name).is_absolute():
        raise BertganError(
            f"The model {name!r} is not a folder. Check the path, or give the new one if the "
            "model has moved."
        )
    folder = Path(name) if local else _download(name, revision)
    try:
        config = json.loads((folder / "config.json").read_text("utf-8"))
        files = weights.files(folder, config)
    except (OSError, ValueError, KeyError):
        inner = folder / "generator"
        cure = f"Use {inner}." if inner.is_dir() else "Use a model saved by save_pretrained."
        raise BertganError(f"{name} is not a model: it has no valid config.json. {cure}") from None
    if missing := [path.name for path in files if not path.is_file()]:
        raise BertganError(
            f"{name} has no {missing[0]}, and pickled weights are not read. Save it again with "
            "save_pretrained."
        )
    return Checkpoint(name, folder, _checksum(files) if local else folder.name, config)


def _download(name: str, revision: str | None) -> Path:
    # These are slow to import.
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        """A progress bar that appears only after a delay, so that a cached model shows none."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"delay": 2, "leave": False})  # type: ignore[no-untyped-call]

    snapshot = partial(
        snapshot_download, name, allow_patterns=_FILES, ignore_patterns="*/*", tqdm_class=Bar
    )
    if revision == CACHED:
        with suppress(OSError, ValueError):
            cached = Path(snapshot(local_files_only=True))
            if _is_complete(name, cached):
                return cached
        revision = None
    try:
        folder = snapshot(revision=revision)
    except Exception as error:  # the hub's errors share no base class with its HTTP client's
        raise BertganError(_download_error_message(name, revision, error)) from error
    return Path(folder)


def _is_complete(name: str, cached: Path) -> bool:
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with suppress(CachedRepoTreeNotFoundError):
        # If the cache lists the model's files, snapshot_download has checked them.
        return bool(get_cached_repo_tree(name))
    files = weights.files(cached, weights.read_config(cached))
    found = (any(any(cached.glob(each)) for each in group) for group in _NEEDED)
    return all(found) and all(path.is_file() for path in files)


def _download_error_message(name: str, revision: str | None, error: Exception) -> str:
    from huggingface_hub.errors import (
        GatedRepoError,
        RepositoryNotFoundError,
        RevisionNotFoundError,
    )

    if isinstance(error, GatedRepoError):
        return (
            f"The model {name!r} is gated. Ask for access on its Hugging Face page, and then log "
            "in with `hf auth login`, or set HF_TOKEN."
        )
    if revision and isinstance(error, RevisionNotFoundError):
        return (
            f"Hugging Face no longer has the commit {revision} of {name!r}, which the run began "
            "with. Choose another folder, to start again with the latest."
        )
    private = isinstance(error, RepositoryNotFoundError)
    return (
        f"The model {name!r} is not a folder, and Hugging Face did not supply it "
        f"({type(error).__name__}). Check the name and the network."
        + (" If the model is private, log in with `hf auth login`." if private else "")
    )


def _checksum(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
