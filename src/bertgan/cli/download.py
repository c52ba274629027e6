"""``bertgan download``."""

from bertgan.cli import common
from bertgan.domain.display import visible


def download(source: common.Preset = "quick", changes: common.Changes = None) -> None:
    """Fetch the models and corpora that a trial needs, so that it can run with no network."""
    for name, path in common.experiment(source, changes).download().items():
        print(visible(f"{name}\t{path}"))
