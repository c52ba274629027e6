"""Warnings about settings that a user changed, but that the trial's methods never read."""

import inspect
from collections.abc import Mapping
from typing import Any

from bertgan.config.fields import Section
from bertgan.config.layers import defaults, plain
from bertgan.config.settings import Config


def unused_warnings(
    config: Config, base: Mapping[str, Any], changes: Mapping[str, Any]
) -> list[str]:
    """Return a warning for each of the ``changes`` to ``base`` that has no effect."""
    earlier = defaults() | dict(base)
    changed = [key for key, value in changes.items() if plain(value) != plain(earlier[key])]
    reasons = {key: _reason(config, key) for key in changed}
    return [f"{key} has no effect, because {why}." for key, why in reasons.items() if why]


def _reason(config: Config, key: str) -> str:
    """Ask the class that declares a dotted setting, and that class's bases, why it is unused."""
    section: Section = config
    for name in key.split("."):
        owner = next(x for x in type(section).__mro__ if name in inspect.get_annotations(x))
        # A class in settings.py inherits from several methods' classes. Their reasons do not apply
        # to the settings that it declares itself.
        asked = owner.__mro__ if owner.__module__ != Config.__module__ else ()
        for kind in reversed(asked):
            if issubclass(kind, Section) and (why := kind.unused(config)):
                return why
        section = getattr(section, name)
    return ""
