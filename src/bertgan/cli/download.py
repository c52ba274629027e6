"""``bertgan download``."""

from bertgan.cli import trials
from bertgan.domain.display import visible


def download(source: trials.Preset = None, changes: trials.Changes = None) -> None:
    """Download the models and corpora that a run needs, so that it works with no network."""
    for name, path in trials.experiment(source, changes).download().items():
        print(visible(f"{name}\t{path}"))
