"""``bertgan download``."""

from bertgan.cli import trials
from bertgan.cli.common import say


def download(source: trials.Preset = None, changes: trials.Changes = None) -> None:
    """Download the models and corpora that a run needs, so that it works with no network."""
    for name, path in trials.experiment(source, changes).download().items():
        say(f"{name}\t{path}")
