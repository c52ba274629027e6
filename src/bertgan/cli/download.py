"""``bertgan download``."""

from bertgan.cli import common
from bertgan.domain.display import visible


def download(source: common.Preset = None, changes: common.Changes = None) -> None:
    """Download the models and corpora that a run needs, so that it works with no network."""
    for name, path in common.experiment(source, changes).download().items():
        print(visible(f"{name}\t{path}"))
