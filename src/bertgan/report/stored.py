"""A run folder's settings, and whether it holds all that they call for."""

from typing import Any

from bertgan.config import Config, is_stored, read_settings
from bertgan.errors import BertganError
from bertgan.storage import damage
from bertgan.storage.files import RESTORE
from bertgan.storage.run_folder import RunFolder

#: Settings that change how fast a trial runs, and not what it measures.
INCIDENTAL = ("device", "sampling.batch_size")
#: The setting that names each model, by its role in the manifest.
MODELS = {"model": "model", "baseline": "baseline.model", "judge": "scoring.judge"}


def stored_settings(run: RunFolder) -> dict[str, Any]:
    """The run's ``config.toml``, under dotted keys. Defaults must not fill in a lost end."""
    try:
        settings = read_settings(run.config)
    except BertganError as error:
        raise BertganError(f"{error} {RESTORE}") from None
    if not is_stored(settings):
        raise BertganError(f"{run.config} is cut short: it lacks some settings. {RESTORE}")
    return settings


def check_whole(run: RunFolder, config: Config) -> None:
    """Refuse a run that has lost any of its finished results."""
    batches = config.training.batches
    # The first run folders do not record how many steps were taken.
    planned = 0 if batches == "all" else config.training.epochs * batches
    damage.check_results(run, run.manifest().get("steps", planned))
