"""Settings from presets and from users' TOML files."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from bertgan.config.layers import defaults, flatten
from bertgan.errors import BertganError

PRESETS = ("tiny", "quick", "thesis", "finetune", "recommended", "coco", "critic")
# The settings that the first run folders do not hold.
_LATER = {
    "data.test",
    "training.clipping",
    "training.warmup",
    "training.patience",
    "training.start_from",
    "training.rewards",
    "critic.samples",
    "critic.token_epochs",
    "critic.epochs",
    "critic.candidates",
    "own.sampler",
    "own.objective",
}


def preset(name: str) -> dict[str, Any]:
    """A preset's settings, under dotted keys."""
    if name not in PRESETS:
        raise BertganError(
            f"There is no preset {name!r}. Use {', '.join(PRESETS)} or a .toml file."
        )
    file = resources.files("bertgan.config") / f"presets/{name}.toml"
    return flatten(tomllib.loads(file.read_text("utf-8")))


def read_layers(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Two layers from a TOML file: the preset that it names, if any, and its own settings."""
    try:
        settings = flatten(tomllib.loads(path.read_text("utf-8-sig")))
    except RecursionError:
        raise BertganError(f"{path} is nested too deeply to be settings. Flatten it.") from None
    except OSError as error:
        raise BertganError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise BertganError(f"{path} is not TOML in UTF-8: {error}.") from None
    base = preset(settings.pop("preset")) if "preset" in settings else {}
    return base, settings


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML file's settings, over those of the preset that it names."""
    base, own = read_layers(path)
    return base | own


def is_stored(settings: Mapping[str, Any]) -> bool:
    """Whether every setting is given, as in the ``config.toml`` that a run stores."""
    return settings.keys() >= defaults().keys() - _LATER
