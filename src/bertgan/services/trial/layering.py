"""What a user's settings lie over: a preset, a run's stored settings, or the run to go on from."""

from collections.abc import Mapping
from typing import Any

from bertgan.adapters.runs.stored import stored_settings
from bertgan.config import changed, is_complete, preset
from bertgan.paths import expanded
from bertgan.services.trial.earlier import earlier_run

Settings = Mapping[str, Any]

# A preset never changes these in a run that goes on, so that held-out text stays held out.
_OF_THE_RUN = ("data.", "validation.batches", "model", "seed")


def layered(base: Settings, changes: Settings) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that lie beneath the changes, and all the settings together."""
    if changes.get("preset") and not is_complete(changes):
        base = {**base, **preset(changes["preset"])}
    if "data.corpora" in changes:  # a list of texts beneath would take their place
        changes = {"data.texts": [], **changes}
    together = {**base, **changes}
    if (start := together.get("training.start_from")) and not is_complete(together):
        base = _inherited(str(start), base, changes)
    return dict(base), changed(base, changes) if is_complete(base) else {**base, **changes}


def _inherited(start: str, base: Settings, changes: Settings) -> dict[str, Any]:
    """That run's settings. A preset changes them only if it is not the one that the run had."""
    run = stored_settings(earlier_run(expanded(start)))
    named = {key: value for key, value in base.items() if not key.startswith(_OF_THE_RUN)}
    named = {} if base.get("preset") == run["preset"] else named
    named |= {"own.plan": "", "own.sampler": "", "own.metrics": []}
    if "training.estimator" in {**named, **changes}:
        named["own.objective"] = ""
    return changed(run, named)
