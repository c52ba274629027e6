"""Merging layers of settings, such as a preset and a user's changes, into one checked Config."""

import difflib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from bertgan.config.automatic import RULES, worked_out
from bertgan.config.settings import Config, Found
from bertgan.errors import BertganError

# These settings decide ``Config.found``, which is what a run learns of its corpus and model.
_INPUTS = (
    "model",
    "data.corpora",
    "data.texts",
    "data.test",
    "data.test_texts",
    "data.column",
    "data.prompt_column",
    "data.sentences",
)
_TRAINERS = ("training.estimator", "own.objective")
# A run with no discriminator never reads these, so they go back to "auto" if its objective changes.
_ADVERSARIAL = ("training.fakes", "training.top_k", "training.clipping", "training.mlm_weight")


def configure(*layers: Mapping[str, Any]) -> Config:
    """Start from the defaults, and apply each layer in turn. Keys may be nested or dotted."""
    settings = defaults()
    for key, value in (item for layer in layers for item in flatten(layer).items()):
        if key not in settings:
            raise BertganError(f"There is no setting {key!r}. {_suggestion(key, list(settings))}")
        settings[key] = plain(value)
    auto = [key for key in RULES if settings[key] == "auto"]
    stand_ins = flatten(Config().model_dump()) | {"data.max_ids": 10**9}
    settings |= {key: stand_ins[key] for key in auto}
    for key in auto:
        settings[key] = worked_out(key, _validated(settings))
    return _validated(settings).model_copy(update={"automatic": tuple(auto)})


def defaults() -> dict[str, Any]:
    """Return every setting's default, by dotted key."""
    return flatten(Config().model_dump()) | dict.fromkeys(RULES, "auto")


def is_complete(settings: Mapping[str, Any]) -> bool:
    """Return whether every setting is given, as in the ``config.toml`` that a run stores."""
    return settings.keys() >= defaults().keys()


def as_given(config: Config) -> dict[str, Any]:
    """Return every setting by dotted key, with ``auto`` for those chosen automatically."""
    return flatten(config.model_dump()) | dict.fromkeys(config.automatic, "auto")


def refitted(config: Config, found: Found) -> Config:
    """Return the settings, with the automatic ones recomputed for this corpus and model."""
    return configure(as_given(config), {"found": found.model_dump()})


def changed(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply changes to a run's stored settings, so that automatic values follow the changes.

    >>> stored = flatten(configure({"training.estimator": "policy-gradient"}).model_dump())
    >>> configure(changed(stored, {"training.estimator": "mlm"})).training.mlm_weight
    0.0
    """
    was = configure(stored)
    following = [key for key in RULES if stored[key] == worked_out(key, was)]
    if any(changes.get(key, stored[key]) != stored[key] for key in _TRAINERS):
        unread = _ADVERSARIAL if was.training.estimator == "mlm" else ()
        following += ["training.early_epsilon", *unread]
    if not (was.found.texts and any(key in changes for key in _INPUTS)):
        now = described(configure(stored, dict.fromkeys(following, "auto"), changes))
        following = [key for key in following if now[key] != stored[key]]
    return {**stored, **dict.fromkeys(following, "auto"), **changes}


def described(config: Config) -> dict[str, Any]:
    """Return the settings by dotted key, with listed texts shortened to a count and a checksum."""
    settings = flatten(config.model_dump(mode="json"))
    for key in "data.texts", "data.test_texts":
        if rows := settings[key]:
            digest = hashlib.sha256("\n".join(map(str, rows)).encode()).hexdigest()
            settings[key] = f"{len(rows)} texts, sha256 {digest[:12]}"
    return settings


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten nested settings into one dictionary with dotted keys.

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
    """Convert NumPy values, tuples and paths to the plain types that TOML holds.

    >>> plain((np.int64(2), np.float32(0.7), np.array([True])))
    [2, 0.7, [True]]
    """
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def _validated(settings: Mapping[str, Any]) -> Config:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        section = nested
        for part in sections:
            section = section.setdefault(part, {})
        section[name] = value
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
