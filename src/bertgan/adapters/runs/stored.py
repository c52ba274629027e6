"""Reading settings from a TOML file, such as a run's ``config.toml``."""

from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import FORMAT, RESTORE, require_known
from bertgan.adapters.runs import migrate
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import is_complete, read_settings
from bertgan.errors import BertganError

#: Settings that change how fast a trial runs, and not what it measures.
SPEED_ONLY_SETTINGS = ("device", "sampling.batch_size")
#: The setting that names each model, by its role in the manifest.
MODELS = {
    "model": "model",
    "baseline": "baseline.model",
    "judge": "scoring.judge",
    "critic": "critic.model",
}


def settings_in(path: Path) -> dict[str, Any]:
    """Read a TOML file's settings under dotted keys, upgraded to the current format."""
    settings = migrate.settings(read_settings(path))
    require_known(settings.pop("format", FORMAT), path)
    return settings


def stored_settings(run: RunFolder) -> dict[str, Any]:
    """Read a run's ``config.toml``. A truncated file is refused, and not filled from defaults."""
    try:
        settings = settings_in(run.config)
    except BertganError as error:
        raise BertganError(f"{error} {RESTORE}") from None
    if not is_complete(settings):
        raise BertganError(f"{run.config} is cut short: it lacks some settings. {RESTORE}")
    return settings
