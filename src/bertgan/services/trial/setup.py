"""Building a trial's settings from what the user gave.

The user's settings override those of a preset, a stored run, or the run to continue from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bertgan.adapters.files import listed
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.runs.stored import settings_in, stored_settings
from bertgan.bootstrap import find_backend
from bertgan.config import (
    Config,
    changed,
    configure,
    flatten,
    is_complete,
    preset,
    unused_warnings,
)
from bertgan.config.layers import plain
from bertgan.paths import expand_user
from bertgan.services.own import OwnCode
from bertgan.services.trial.earlier import earlier_run
from bertgan.services.trial.matching import anchored

Settings = Mapping[str, Any]

# A preset never changes these settings in a continued run, so that held-out text stays held out.
_OF_THE_RUN = ("data.", "validation.batches", "model", "seed")


@dataclass(frozen=True)
class Setup:
    """A trial's settings, and the user's own code."""

    config: Config
    own: OwnCode
    #: Warnings about settings that the user changed, but that have no effect.
    warnings: Sequence[str] = ()


def set_up(keywords: Settings, file: Path | None = None) -> Setup:
    """Return the setup for ``keywords``, which override the settings in ``file``.

    The keywords are settings and the user's own code.
    """
    roles = vars(OwnCode()).keys() & keywords.keys()
    own = OwnCode(**{role: keywords[role] for role in roles})
    given = flatten({key: value for key, value in keywords.items() if key not in roles})
    given, tables = listed.split_in_memory_rows(given)
    base: Settings = settings_in(file) if file else {}
    # A partial file is the user's own, so its settings count as changes too.
    if not is_complete(base):
        base, given = {}, {**base, **given}
    changes = {key: plain(value) for key, value in given.items()}
    changes |= _rows(tables, base, changes)
    base, settings = _layered(base, changes | own.names())
    config = configure(settings, anchored(configure(settings)))
    find_backend(config.backend)
    return Setup(config, own, unused_warnings(config, base, {} if is_complete(given) else changes))


def source_of(source: str | None, out: str | Path | None, keywords: Settings) -> str | None:
    """Return the preset or file that supplies a command's base settings, if it needs one."""
    if not (start := flatten(keywords).get("training.start_from")):
        usual = "finetune" if flatten(keywords).get("data.prompt_column") else "quick"
        return usual if source is None else source
    stored = expand_user(out or continued(start)) / "config.toml"
    # If the earlier run is gone, the continued run's own config.toml has its settings.
    return str(stored) if stored.is_file() and not expand_user(start).exists() else source


def continued(run: str | Path) -> Path:
    """Return the default folder for a run that continues from ``run``."""
    return Path(f"{Path(run)}-continued")


def _rows(tables: Settings, base: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    """Convert a caller's frames and lists to the settings that store their rows.

    The other settings say which columns to read.
    """
    if not tables:
        return {}
    keys = {name: listed.STORED_IN.get(name, name) for name in tables}
    others = configure(_layered(base, changes | dict.fromkeys(keys.values(), ()))[1]).data
    reading, column = Reading(others.column, prefix="data."), others.prompt_column
    rows = {key: listed.rows_of(tables[name], name, reading, column) for name, key in keys.items()}
    paired = not column and any(isinstance(each[0], tuple) for each in rows.values())
    return {key: plain(each) for key, each in rows.items()} | (
        {"data.prompt_column": "prompt"} if paired else {}
    )


def _layered(base: Settings, changes: Settings) -> tuple[Settings, Settings]:
    """Return the base settings, and the same settings with the changes applied."""
    if changes.get("preset") and not is_complete(changes):
        base = {**base, **preset(changes["preset"])}
    # A list of texts in the base would otherwise win over the corpora.
    if "data.corpora" in changes:
        changes = {"data.texts": [], **changes}
    if "data.test" in changes:
        changes = {"data.test_texts": [], **changes}
    together = {**base, **changes}
    if (start := together.get("training.start_from")) and not is_complete(together):
        base = _inherited(str(start), base, changes)
    return base, changed(base, changes) if is_complete(base) else {**base, **changes}


def _inherited(start: str, base: Settings, changes: Settings) -> dict[str, Any]:
    """Return the settings of the run ``start``, overridden by a preset other than its own."""
    run = stored_settings(earlier_run(expand_user(start)))
    named = {key: value for key, value in base.items() if not key.startswith(_OF_THE_RUN)}
    named = {} if base.get("preset") == run["preset"] else named
    named |= {"own.plan": "", "own.sampler": "", "own.metrics": []}
    if "training.estimator" in {**named, **changes}:
        named["own.objective"] = ""
    return changed(run, named)
