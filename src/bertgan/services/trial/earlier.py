"""The finished run that a trial goes on from, and how far its training had come."""

from dataclasses import dataclass
from pathlib import Path

from bertgan.adapters.runs import damage
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import stored_settings
from bertgan.config import Config, configure
from bertgan.errors import BertganError


@dataclass(frozen=True)
class Earlier:
    """All the training before a trial's own, through any number of runs."""

    #: The first run's, which decides the sentences that are held out for validation.
    seed: int
    steps: int = 0
    #: How many sentences were dealt into a fixed number of batches.
    sentences: int = 0


def earlier_run(path: Path) -> RunFolder:
    """The run that ``training.start_from`` names."""
    if not ((path / "manifest.json").is_file() and (run := RunFolder(path)).holds_run()):
        raise BertganError(
            f"There is no run to start from in {path}. Give the folder that holds its "
            "manifest.json."
        )
    return run


def start_of(run: RunFolder, config: Config) -> Earlier:
    """The training before that of a begun run, which has these settings."""
    return Earlier(**run.manifest().get("start", {"seed": config.seed}))


def earlier_training(config: Config) -> Earlier:
    """No steps, unless ``training.start_from`` names a run."""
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
    """The folder of that run's discriminator, if it has one."""
    folder = Path(config.training.start_from, "discriminator")
    return folder if config.training.start_from and folder.is_dir() else None
