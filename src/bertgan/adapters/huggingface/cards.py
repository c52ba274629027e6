"""Model cards, which say where a saved model came from and how to load it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import is_masked
from bertgan.adapters.huggingface.weights import DISCRIMINATOR

CARD = "README.md"


def base_model(model: Checkpoint) -> str:
    """Return the model's Hugging Face name or, for a folder, the one that its card gives."""
    if not Path(model.name).is_absolute():
        return model.name
    text = path.read_text("utf-8", "replace") if (path := model.folder / CARD).is_file() else ""
    found = re.search(r"^base_model: ([\w.-]+(/[\w.-]+)?)$", text, re.MULTILINE)
    return found[1] if found else ""


def card(folder: Path, facts: Mapping[str, Any]) -> str:
    """Return the card of the model in a folder. ``card.md`` shows which facts it needs."""
    config = json.loads((folder / "config.json").read_bytes())
    kind = "masked" if is_masked(config) else "causal"
    kind = "seq2seq" if config.get("is_encoder_decoder") else kind
    kind = "discriminator" if DISCRIMINATOR in str(config.get("architectures")) else kind
    chats = "chat_template" in _read(folder / "tokenizer_config.json")
    loader = PackageLoader("bertgan.adapters.huggingface", "")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["code"] = _as_code
    return templates.get_template("card.md").render(kind=kind, chats=chats, **facts) + "\n"


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _as_code(value: object) -> str:
    """Return a user's name for something as a code span that is safe in a table.

    >>> print(_as_code("a|`b`"))
    `a\\|'b'`
    """
    return "`" + " ".join(str(value).replace("`", "'").replace("|", "\\|").split()) + "`"
