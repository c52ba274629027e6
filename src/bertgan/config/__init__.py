"""Settings: what they are, where they come from, and how they are checked."""

from bertgan.config.files import PRESETS, is_stored, preset, read_layers, read_settings
from bertgan.config.ignored import ignored_warnings
from bertgan.config.layers import configure, described, flatten
from bertgan.config.settings import Config

__all__ = [
    "PRESETS",
    "Config",
    "configure",
    "described",
    "flatten",
    "ignored_warnings",
    "is_stored",
    "preset",
    "read_layers",
    "read_settings",
]
