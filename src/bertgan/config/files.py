"""Settings from presets and from users' TOML files."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

from bertgan.config.layers import flatten
from bertgan.errors import BertganError

PRESETS = ("tiny", "quick", "thesis", "finetune", "gan", "recommended", "coco", "critic", "e2e")


def preset(name: str) -> dict[str, Any]:
    """Return a preset's settings by dotted key, merged over those of any preset that it names."""
    if name not in PRESETS:
        raise BertganError(
            f"There is no preset {name!r}. Use {', '.join(PRESETS)} or a .toml file."
        )
    file = resources.files("bertgan.config") / f"presets/{name}.toml"
    own = flatten(tomllib.loads(file.read_text("utf-8")))
    return (preset(own["preset"]) if "preset" in own else {}) | own | {"preset": name}


def read_settings(path: Path) -> dict[str, Any]:
    """Read a TOML file's settings, and return them by dotted key."""
    try:
        return flatten(tomllib.loads(path.read_text("utf-8-sig")))
    except RecursionError:
        raise BertganError(f"{path} is nested too deeply to be settings. Flatten it.") from None
    except OSError as error:
        raise BertganError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise BertganError(f"{path} is not TOML in UTF-8: {error}.") from None
