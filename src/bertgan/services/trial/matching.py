"""Whether a folder holds the trial that some settings describe."""

from bertgan.adapters.runs import damage
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import INCIDENTAL, stored_settings
from bertgan.config import Config, configure, described, refitted
from bertgan.errors import BertganError
from bertgan.services.trial import places


def matched(config: Config, run: RunFolder, keep_models: bool) -> Config:
    """The settings with which a begun run goes on. Another trial, or a damaged one, is refused.

    They are the run's own, except for the device, the sampling batch and any files that moved.
    """
    stored = stored_settings(run)
    begun = configure(stored)
    ours = described(refitted(config, begun.found)) | {"preset": begun.preset}
    theirs = described(begun)
    allowed = {key: ours[key] for key in INCIDENTAL}
    allowed |= places.same_inputs(ours, theirs, run)
    if keys := [key for key in ours if ours[key] != theirs[key] and key not in allowed]:
        listed = "; ".join(f"{key} is {theirs[key]!r}, not {ours[key]!r}" for key in keys[:3])
        more = f"; and {len(keys) - 3} more" if len(keys) > 3 else ""
        raise BertganError(
            f"{run.path} holds a run with other settings ({listed}{more}). Choose another folder "
            f"or, to open that run, give its own settings: {run.config}."
        )
    config = configure(stored, allowed)
    places.check_files(config, run)
    damage.check_results(run)
    if keep_models or not run.finished():
        damage.check_models(run)
    return config
