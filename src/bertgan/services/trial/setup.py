"""From what a user gave to a trial's settings.

They lie over a preset, a run's stored settings, or those of the run to go on from.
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

# A preset never changes these in a run that goes on, so that held-out text stays held out.
_OF_THE_RUN = ("data.", "validation.batches", "model", "seed")


@dataclass(frozen=True)
class Setup:
    """All that a trial is run from."""

    config: Config
    own: OwnCode
    #: Of the settings that the user changed to no effect.
    warnings: Sequence[str] = ()


def set_up(keywords: Settings, file: Path | None = None) -> Setup:
    """The ``keywords`` are settings and the user's own code. They change those of the ``file``."""
    roles = vars(OwnCode()).keys() & keywords.keys()
    own = OwnCode(**{role: keywords[role] for role in roles})
    given = flatten({key: value for key, value in keywords.items() if key not in roles})
    given, tables = listed.split_in_memory_rows(given)
    base: Settings = settings_in(file) if file else {}
    if not is_complete(base):  # a user's own file, whose settings are changes too
        base, given = {}, {**base, **given}
    changes = {key: plain(value) for key, value in given.items()}
    changes |= _rows(tables, base, changes)
    base, settings = _layered(base, changes | own.names())
    config = configure(settings, anchored(configure(settings)))
    find_backend(config.backend)
    return Setup(config, own, unused_warnings(config, base, {} if is_complete(given) else changes))


def source_of(source: str | None, out: str | Path | None, keywords: Settings) -> str | None:
    """The preset or file that a command's settings lie over, if it needs any."""
    if not (start := flatten(keywords).get("training.start_from")):
        usual = "finetune" if flatten(keywords).get("data.prompt_column") else "quick"
        return usual if source is None else source
    stored = expand_user(out or continued(start)) / "config.toml"
    # If the earlier run is gone, the one that began from it has its settings.
    return str(stored) if stored.is_file() and not expand_user(start).exists() else source


def continued(run: str | Path) -> Path:
    """The default folder of a run that goes on from another."""
    return Path(f"{Path(run)}-continued")


def _rows(tables: Settings, base: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    """The settings that hold a caller's frames and lists. The other settings name their columns."""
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
    """The settings that lie beneath the changes, and all the settings together."""
    if changes.get("preset") and not is_complete(changes):
        base = {**base, **preset(changes["preset"])}
    if "data.corpora" in changes:  # a list of texts beneath would take their place
        changes = {"data.texts": [], **changes}
    if "data.test" in changes:
        changes = {"data.test_texts": [], **changes}
    together = {**base, **changes}
    if (start := together.get("training.start_from")) and not is_complete(together):
        base = _inherited(str(start), base, changes)
    return base, changed(base, changes) if is_complete(base) else {**base, **changes}


def _inherited(start: str, base: Settings, changes: Settings) -> dict[str, Any]:
    """That run's settings. A preset changes them only if it is not the one that the run had."""
    run = stored_settings(earlier_run(expand_user(start)))
    named = {key: value for key, value in base.items() if not key.startswith(_OF_THE_RUN)}
    named = {} if base.get("preset") == run["preset"] else named
    named |= {"own.plan": "", "own.sampler": "", "own.metrics": []}
    if "training.estimator" in {**named, **changes}:
        named["own.objective"] = ""
    return changed(run, named)
