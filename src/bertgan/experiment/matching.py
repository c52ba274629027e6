"""Whether a folder holds the trial that some settings describe."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from bertgan.config import Config, automatic, configure, described
from bertgan.config.layers import defaults
from bertgan.errors import BertganError
from bertgan.experiment import places
from bertgan.report.stored import INCIDENTAL, check_whole, stored_settings
from bertgan.storage import damage
from bertgan.storage.run_folder import RunFolder


def left_automatic(settings: Mapping[str, Any]) -> set[str]:
    """The keys whose values these settings leave to bertgan."""
    given = defaults() | dict(settings)
    return {key for key in automatic.KEYS if given[key] == "auto"}


def as_begun(config: Config, auto: Collection[str], runs: Iterable[RunFolder]) -> Config:
    """The settings, with the first release's automatic values if it began any of these runs."""
    if all("training.clipping" in stored_settings(run) for run in runs):
        return config
    released: dict[str, Any] = {
        "validation.steps": config.sampling.steps,
        "training.clipping": "twice",
        "training.generator.epsilon": 1e-3,
    }
    if config.sampling.sampler == "left-to-right":
        released["sampling.burn_in_share"] = 0.5
    return configure(config.model_dump(), {k: v for k, v in released.items() if k in auto})


def matched(config: Config, run: RunFolder, keep_models: bool) -> Config:
    """The settings with which a begun run goes on. Another trial, or a damaged one, is refused.

    They are the run's own, except for the device, the sampling batch and any files that moved.
    """
    stored = stored_settings(run)
    ours, theirs = described(config), described(configure(stored))
    allowed = {key: ours[key] for key in INCIDENTAL}
    allowed |= places.same_inputs(ours, theirs, run)
    if keys := [key for key in ours if ours[key] != theirs[key] and key not in allowed]:
        listed = "; ".join(f"{key} is {theirs[key]!r}, not {ours[key]!r}" for key in keys[:3])
        more = f"; and {len(keys) - 3} more" if len(keys) > 3 else ""
        raise BertganError(
            f"{run.path} holds a run with other settings ({listed}{more}). Choose another folder."
        )
    config = configure(stored, allowed)
    places.check_files(config, run)
    check_whole(run, config)
    if keep_models or not run.finished():
        damage.check_models(run)
    return config
