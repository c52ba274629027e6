"""Settings given in layers, such as a preset under a user's changes, as one checked Config."""

import difflib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bertgan.config import automatic
from bertgan.config.settings import Config
from bertgan.errors import BertganError


def configure(*layers: Mapping[str, Any]) -> Config:
    """Start from the defaults, and apply each layer in turn. Keys may be nested or dotted."""
    settings = defaults()
    for key, value in (item for layer in layers for item in flatten(layer).items()):
        if key not in settings:
            raise BertganError(f"There is no setting {key!r}. {_suggestion(key, list(settings))}")
        settings[key] = value
    auto = {key for key in automatic.KEYS if settings[key] == "auto"}
    usual = flatten(Config().model_dump())
    provisional = _validated(settings | {key: usual[key] for key in auto})
    # A stored configuration holds the values, and so keeps its meaning if the rules change.
    return _validated(settings | automatic.values(provisional, auto))


def defaults() -> dict[str, Any]:
    """Every setting's value unless a layer gives another, under dotted keys."""
    return flatten(Config().model_dump()) | dict.fromkeys(automatic.BY_DEFAULT, "auto")


def described(config: Config) -> dict[str, Any]:
    """The settings under dotted keys, with ``data.texts`` shortened to a count and a checksum."""
    settings = flatten(config.model_dump(mode="json"))
    if texts := config.data.texts:
        digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()
        settings["data.texts"] = f"{len(texts)} texts, sha256 {digest[:12]}"
    return settings


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under dotted keys.

    >>> flatten({"seed": 1, "sampling": {"count": 8}})
    {'seed': 1, 'sampling.count': 8}
    """
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def plain(value: Any) -> Any:
    """The value as TOML would hold it."""
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def _validated(settings: Mapping[str, Any]) -> Config:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = plain(value)
    try:
        return Config.model_validate(nested)
    except ValidationError as error:
        raise BertganError(" ".join(_problems(error, settings))) from None


def _suggestion(key: str, known: list[str]) -> str:
    near = [each for each in known if f".{key}." in f".{each}."]
    near = near or difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {' or '.join(near)}?" if near else f"Choose from {', '.join(known)}."


def _problems(error: ValidationError, settings: Mapping[str, Any]) -> Iterator[str]:
    reasons: dict[str, list[str]] = {}
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"]))
        key = next((key for key in settings if f"{place}.".startswith(f"{key}.")), place)
        subject = f"{key} = {settings[key]!r:.200}" if key in settings else key
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        reasons.setdefault(subject, []).append(reason.replace("tuple", "list"))
    for subject, each in reasons.items():
        yield f"Bad setting {subject}: {', or '.join(each)}."
