"""Settings: what they are, where they come from, and how they are checked."""

from bertgan.config.files import PRESETS, preset, read_settings
from bertgan.config.layers import (
    as_given,
    changed,
    configure,
    described,
    flatten,
    is_complete,
    refitted,
)
from bertgan.config.settings import Config, Found
from bertgan.config.unused import unused_warnings

__all__ = [
    "PRESETS",
    "Config",
    "Found",
    "as_given",
    "changed",
    "configure",
    "described",
    "flatten",
    "is_complete",
    "preset",
    "read_settings",
    "refitted",
    "unused_warnings",
]
