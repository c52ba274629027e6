"""The finished run that a trial continues from, and how much training it had done."""

from dataclasses import dataclass
from pathlib import Path

from bertgan.adapters.runs import damage
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import stored_settings
from bertgan.config import Config, configure
from bertgan.errors import BertganError


@dataclass(frozen=True)
class Earlier:
    """Totals of all the training before this trial, over any number of earlier runs."""

    #: The first run's seed, which decides the sentences that are held out for validation.
    seed: int
    steps: int = 0
    #: How many sentences were put in batches by the runs that had a fixed number of batches.
    sentences: int = 0


def earlier_run(path: Path) -> RunFolder:
    """Return the run that ``training.start_from`` names."""
    if not ((path / "manifest.json").is_file() and (run := RunFolder(path)).holds_run()):
        raise BertganError(
            f"There is no run to start from in {path}. Give the folder that holds its "
            "manifest.json."
        )
    return run


def start_of(run: RunFolder, config: Config) -> Earlier:
    """Return the totals of earlier training that a run recorded. ``config`` is that run's own."""
    return Earlier(**run.manifest().get("start", {"seed": config.seed}))


def earlier_training(config: Config) -> Earlier:
    """Return the totals up to the end of the run ``training.start_from``, or zeros without one."""
    if not config.training.start_from:
        return Earlier(config.seed)
    run = earlier_run(Path(config.training.start_from))
    if not run.generator.is_dir():
        raise BertganError(
            f"The run in {run.path} has no trained generator to start from. Finish it, and keep "
            "its models."
        )
    damage.check_models(run)
    theirs = configure(stored_settings(run))
    before, training = start_of(run, theirs), theirs.training
    dealt = 0 if training.batches == "all" else training.batches * training.batch_size
    return Earlier(before.seed, before.steps + len(run.training()), before.sentences + dealt)


def earlier_discriminator(config: Config) -> Path | None:
    """Return the folder of the discriminator of the run ``training.start_from``, if it has one."""
    folder = Path(config.training.start_from, "discriminator")
    return folder if config.training.start_from and folder.is_dir() else None
